// What --map and --plot draw. Each cell sums up all its elements, so no mismatch is too small to show.
#pragma once

#include <string>
#include <vector>

#include "core/array/selection.hpp"
#include "engine/diagnose/folds/picture_fold.hpp"

namespace gpudiff {

class Pair;

struct Picture {
  Selection part;
  std::string field;  // Of a struct whose fields have different dtypes.
  Canvas canvas;
  bool is_wrapped = false;           // One long axis, cut into rows.
  uint64_t total = 0;                // Mismatches.
  std::vector<uint64_t> mismatches;  // In each cell, row-major.

  // Only for a plot.
  std::vector<double> largest_errors;
  std::vector<double> actual;  // Of each cell's first element; the modulus of a complex one.
  std::vector<double> expected;
  std::vector<uint64_t> histograms[2];  // Of matches and of mismatches, by the float32 exponent of the error.

  uint64_t elements_in(uint64_t row, uint64_t column) const;
};

Picture draw_map(Pair& pair, const Rule& rule, const Selection& part);
Picture draw_plot(Pair& pair, const Rule& rule, const Selection& part);

}  // namespace gpudiff
