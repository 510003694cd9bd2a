// A picture of the mismatches, for a terminal.
#pragma once

#include <string>
#include <vector>

#include "diagnose/picture.hpp"

namespace gpudiff {

std::vector<std::string> map_lines(const Picture& picture, bool in_colour);
// The indices in the whole array that a row of cells starts at, without the last axis.
std::string row_label(const Picture& picture, uint64_t row);
// The index in the whole array, on the axis that runs across, of an element of the first row.
int64_t column_label(const Picture& picture, uint64_t column);

}  // namespace gpudiff
