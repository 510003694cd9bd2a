// Where text is to be shown. Tables and maps are laid out to fit it; sentences are wrapped by whoever prints.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

namespace gpudiff {

struct Terminal {
  uint64_t width = UINT64_MAX;  // Unlimited in a pipe, in batch and for an editor.
  bool in_colour = false;

  bool fits(const std::vector<std::string>& lines, size_t indent) const {
    return std::ranges::all_of(lines, [&](const std::string& line) { return indent + line.size() <= width; });
  }
};

}  // namespace gpudiff
