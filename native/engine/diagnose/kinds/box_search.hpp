// Finds a few boxes that the mismatches fill, by growing each from one mismatch.
#pragma once

#include "engine/diagnose/evidence.hpp"

namespace gpudiff {

struct Filled {
  std::vector<Box> boxes;  // Disjoint.
  uint64_t size = 0;
  uint64_t inside = 0;  // Mismatches.
  double nats = 0;      // Saved, after describing the boxes.
};

Filled search_boxes(const Evidence& evidence);
// What it takes to say where a range lies on an axis.
double nats_to_describe(const Range& range, int64_t extent);

}  // namespace gpudiff
