// `gpu-print`: the corners of an array and its statistics, computed where the data is.
#pragma once

#include <string>

#include "engine/display/terminal.hpp"
#include "engine/jobs/contents.hpp"

namespace gpudiff {

struct Printout {
  std::string text;
  std::string json;
};

Printout print(const Contents& contents, const Terminal& terminal = {});

}  // namespace gpudiff
