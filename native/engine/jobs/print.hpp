// `gpu-print`: the corners of an array and its statistics, computed where the data is.
#pragma once

#include <string>

#include "engine/display/terminal.hpp"
#include "engine/jobs/contents.hpp"

namespace gpudiff {

// The NaNs and infinities of an array.
struct NonFinite {
  uint64_t count = 0;
  Index first;
  uint64_t first_flat = 0;
};

struct Printout {
  std::string text;
  std::string json;
  NonFinite nonfinite;
};

Printout print(const Contents& contents, const Terminal& terminal = {});

}  // namespace gpudiff
