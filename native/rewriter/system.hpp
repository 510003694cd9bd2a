// Whole files, and child processes.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/error.hpp"

namespace gpudiff::rewriter {

std::string read_file(const std::filesystem::path& path);
// A reader finds either all of it or no file.
void write_file(const std::filesystem::path& path, std::string_view contents);

class MissingTool : public Error {
 public:
  using Error::Error;
};

// Runs a command in `directory` and gives what it printed. Throws MissingTool if it is not installed, and
// Error, with the first line that it printed, if it fails.
std::string run_tool(const std::vector<std::string>& command, const std::filesystem::path& directory);

}  // namespace gpudiff::rewriter
