// What a module's image says of the state that its kernels have besides their parameters.
#pragma once

#include <cstddef>
#include <set>
#include <span>
#include <string>
#include <vector>

namespace gpudiff::trace {

struct ModuleFacts {
  // Its __device__ and __constant__ variables, by symbol, without the compiler's own constants.
  std::vector<std::string> variables;
  // The kernels that print, allocate or launch, none of which can be undone.
  std::set<std::string> kernels_with_effects;
  bool may_all_have_effects = false;
  // The kernels whose PTX has no atomic, nor any other way to depend on the order of threads without a race.
  std::set<std::string> kernels_without_atomics;
};

// The size of a cubin, a fatbin or PTX. The runtime's wrapper is replaced by the fatbin in it.
std::span<const std::byte> image_at(const void* image);

// For a GPU of that compute capability, such as 90. Throws Error if the image cannot be understood.
ModuleFacts read_module(std::span<const std::byte> image, unsigned capability);

}  // namespace gpudiff::trace
