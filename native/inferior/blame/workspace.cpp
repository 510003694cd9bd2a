#include "inferior/blame/workspace.hpp"

#include "core/base/text.hpp"
#include "rewriter/system.hpp"

namespace gpudiff::blame {
namespace {

std::string name_for(std::string_view contents) {
  return hex_address(std::hash<std::string_view>()(contents)) + "-" + std::to_string(contents.size());
}

}  // namespace

std::filesystem::path Workspace::store(std::string_view image) const {
  std::filesystem::path path = directory / name_for(image) / "image";
  if (!std::filesystem::exists(path)) {
    std::filesystem::create_directories(path.parent_path());
    rewriter::write_file(path, image);
  }
  return path;
}

Workspace::Product Workspace::make(const std::vector<std::string>& command) const {
  const std::string output = directory / ("made-" + name_for(join(command, "\n")));
  Product product{{}, output + ".cubin"};
  try {
    if (!std::filesystem::exists(output + ".json")) {
      std::vector<std::string> words = {rewriter, tool_path, output};
      words.insert(words.end(), command.begin(), command.end());
      run(words);
    }
    product.description = rewriter::read_description(output + ".json");
  } catch (const Error& error) {
    product.description.refusal = std::string("could not be instrumented (") + error.what() + ")";
  }
  return product;
}

}  // namespace gpudiff::blame
