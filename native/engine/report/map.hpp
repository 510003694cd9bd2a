// A picture of the mismatches, for a terminal.
#pragma once

#include <string>
#include <vector>

#include "engine/diagnose/picture.hpp"
#include "engine/display/terminal.hpp"

namespace gpudiff {

// In a narrow terminal, neighbouring cells are merged.
std::vector<std::string> map_lines(const Picture& picture, const Terminal& terminal);
// The indices in the whole array that a row of cells starts at, without the last axis.
std::string row_label(const Picture& picture, uint64_t row);
// The index in the whole array, on the axis that runs across, of an element of the first row.
int64_t column_label(const Picture& picture, uint64_t column);

}  // namespace gpudiff
