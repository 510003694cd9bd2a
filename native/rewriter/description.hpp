// What gpudiff-rewriter tells the program about a kernel, as a file beside the code that it made.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace gpudiff::rewriter {

// One instruction that can write global memory.
struct Site {
  // "solver.cu:58", or empty. Where a toolkit header was inlined or has one caller, it is the user's line.
  std::string source;
  // The user's lines that call it, if it lies in a toolkit header's function that has several.
  std::vector<std::string> callers;
  // A matrix store, which a whole warp makes together. Its first thread is logged.
  bool is_by_warp = false;
  // For machine code: the function that holds it, and how far from its start.
  std::string function;
  uint64_t offset = 0;
};

struct Description {
  // Why the kernel cannot be instrumented, as a clause about it: "has no PTX". The rest is then empty.
  std::string refusal;
  std::vector<Site> sites;
  // Opcodes that write where no test can tell, such as through a tensor map.
  std::vector<std::string> blind_opcodes;
  // The module's variables that the kernel names.
  std::vector<std::string> globals;
  std::vector<std::string> constants;
  // It was built with -G, but its PTX was kept without the debug information.
  bool lost_variables = false;
};

void write_description(const std::filesystem::path& path, const Description& description);
Description read_description(const std::filesystem::path& path);

}  // namespace gpudiff::rewriter
