#include "rewriter/sources.hpp"

#include "rewriter/scanning.hpp"

namespace gpudiff::rewriter {

bool SourceLine::is_in_library() const {
  // nvcc names its headers from its own directory, wherever the toolkit is installed.
  constexpr std::string_view kMarks[] = {"/targets/x86_64-linux/include/",
                                         "/bin/../include/",
                                         "/bin/..//include/",
                                         "/usr/include/",
                                         "/usr/local/cuda",
                                         "/site-packages/",
                                         "/dist-packages/"};
  return std::ranges::any_of(kMarks, [this](std::string_view mark) { return contains(file, mark); });
}

std::string SourceLine::text() const {
  if (line == 0 || file.empty()) return {};
  return std::string(file.substr(file.rfind('/') + 1)) + ":" + std::to_string(line);
}

SourceLine users_line(const InlineStack& stack) {
  const auto found = std::ranges::find_if_not(stack, &SourceLine::is_in_library);
  if (found != stack.end()) return *found;
  return stack.empty() ? SourceLine{} : stack.front();
}

}  // namespace gpudiff::rewriter
