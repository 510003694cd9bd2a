// The directory in which gpudiff-rewriter works. It lasts over several runs, so that nothing is compiled
// twice.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "rewriter/description.hpp"

namespace gpudiff::blame {

struct Workspace {
  std::filesystem::path directory;
  std::string rewriter;   // The path of gpudiff-rewriter.
  std::string tool_path;  // Where NVIDIA's tools may be, besides PATH.
  // Runs the rewriter, and throws Error if that fails.
  std::function<void(const std::vector<std::string>& command)> run;

  // The path of a file with these bytes, in a directory of its own.
  std::filesystem::path store(std::string_view image) const;

  struct Product {
    rewriter::Description description;
    std::filesystem::path cubin;
  };
  // What one of the rewriter's commands makes. A failure is a refusal in the description.
  Product make(const std::vector<std::string>& command) const;
};

}  // namespace gpudiff::blame
