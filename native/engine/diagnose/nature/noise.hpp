// Estimates the errors that are everywhere, leaving out those that are only in places.
#pragma once

#include <vector>

#include "engine/diagnose/nature/precision.hpp"

namespace gpudiff {

// The usual error of an element is relative * its size + local * the scale of its run.
struct Noise {
  double relative = 0;
  double local = 0;
  double least_scale = 0;  // Runs of smaller values have the errors of this scale all the same.
  double tail = 8;         // The largest of a billion errors stays under this many times the usual one.
  bool is_absent = false;  // The values that it was estimated from are equal on both sides.

  // About the relative L2 error that it makes.
  double level() const { return std::max(relative, local); }
  double usual(const Point& point, const Stretch& stretch) const {
    return relative * point.size + local * std::max(stretch.scale, least_scale);
  }
};

// That of one rounding.
Noise least_noise(const Background& background, const Precision& held);
// That of the greater part of the array.
Noise bulk_noise(const Background& background, const Precision& held);

struct QuietPart {
  Noise noise;
  double share;  // Of the array.
};
// Where a bug spoils most of the array, only the best part of it shows the noise.
QuietPart quiet_part(const Background& background, const Precision& held);

// For a running sum, whose errors start small and are handed on along each row. Empty for other data.
std::optional<Noise> accumulated_noise(const Background& background, const Precision& held);

// From -1 to 1: how much neighbours along a row agree in `value(point, stretch)`.
template <class Value>
double serial_correlation(const Background& background, Value value) {
  double products = 0;
  double squares = 0;
  for (const Stretch& stretch : background.stretches) {
    for (size_t i = 1; i < stretch.points.size(); ++i) {
      const double before = value(stretch.points[i - 1], stretch);
      const double now = value(stretch.points[i], stretch);
      products += before * now;
      squares += (before * before + now * now) / 2;
    }
  }
  return squares > 0 ? products / squares : 0;
}

}  // namespace gpudiff
