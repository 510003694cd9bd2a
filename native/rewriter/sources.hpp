// Which of an instruction's source lines the user is told.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace gpudiff::rewriter {

struct SourceLine {
  std::string_view file;
  uint64_t line = 0;  // 0 where the compiler merged several.

  // Whether it is in a header of the toolkit, the system or a Python package.
  bool is_in_library() const;
  // "solver.cu:58", or empty if the line is not known.
  std::string text() const;
};

// An instruction's own line, then each line that it was inlined at.
using InlineStack = std::vector<SourceLine>;

// The innermost line outside libraries, so that atomicAdd is blamed on its caller. Else the innermost of all.
SourceLine users_line(const InlineStack& stack);

}  // namespace gpudiff::rewriter
