// Finds the PTX that a running kernel was compiled from.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace gpudiff::rewriter {

struct Target {
  std::string kernel;
  uint64_t device = 0;  // Its compute capability, as 90.
  uint64_t architecture =
      0;  // What __CUDA_ARCH__ / 10 was for the running code. Other PTX may be other code.
};

struct Extracted {
  std::string ptx;
  std::vector<std::string> options;  // For ptxas, with the architecture.
  bool lost_variables = false;
};

// `image` holds a fatbin, a cubin or PTX. What is unpacked from it stays in its directory, for other kernels.
std::optional<Extracted> extract(const std::filesystem::path& image, const Target& target);

}  // namespace gpudiff::rewriter
