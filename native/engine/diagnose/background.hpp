// Runs of neighbouring elements from all over the array, matching or not. Noise is estimated from them.
#pragma once

#include <span>
#include <vector>

#include "engine/compare/scan.hpp"

namespace gpudiff {

// An element that is finite on both sides, and not 0 on both. Of a complex one, `actual` and `expected` are
// the real parts.
struct Point {
  double actual;
  double expected;
  double size;  // Of the expected value.
  double error;
  uint64_t flat;
};

struct Stretch {
  std::vector<Point> points;  // Never empty.
  double scale;               // The root mean square of their sizes.
  double error;               // And of their errors.
};

struct Background {
  RunShape runs;
  std::vector<Stretch> stretches;
  size_t points = 0;
  double mask_size = HUGE_VAL;  // Larger values that are equal on both sides are left out, as masks.
  double largest = 0;           // With those.
  double typical_scale = 0;     // The median.
};

// The same elements whatever the layout, the route and the processor.
Background read_background(Pair pair, const Scan& found);

// Whole rows, with short axes joined.
RunShape runs_for(const Shape& shape);
double size_of(const Number& number);
// Leaves out NaN. 0 if there is no value.
double quantile(std::vector<double> values, double share);
double median(std::vector<double> values);

// Neither overflows nor underflows.
class RootMeanSquare {
 public:
  void add(double value) {
    squares_ += static_cast<long double>(value) * value;
    ++count_;
  }
  size_t count() const { return count_; }
  double value() const { return count_ == 0 ? 0 : static_cast<double>(std::sqrt(squares_ / count_)); }

 private:
  long double squares_ = 0;
  size_t count_ = 0;
};

}  // namespace gpudiff
