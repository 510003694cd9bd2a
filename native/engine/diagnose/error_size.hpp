// How far two arrays are apart, as vectors.
#pragma once

#include <optional>

namespace gpudiff {

// Sums over the elements that are finite on both sides.
struct ErrorSize {
  long double expected = 0;  // Of the squares.
  long double error = 0;     // Likewise.
  long double product = 0;   // Of (actual - expected) * expected.

  void merge(const ErrorSize& other);
  // Both are empty where a side is all zeros that they would divide by. They are rounded, as the last digits
  // of a sum depend on the processor.
  std::optional<double> relative_l2() const;
  std::optional<double> cosine() const;
};

}  // namespace gpudiff
