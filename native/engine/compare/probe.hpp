// Looks at chosen elements. Flat indices count from the tile's first element.
#pragma once

#include "engine/compare/walk.hpp"
#include "engine/rule/rule.hpp"

namespace gpudiff {

GPUDIFF_SHARED bool is_mismatch(const Walk& walk, const Rule& rule, uint64_t flat) {
  if (flat >= walk.count) return false;
  const Position at = walk.locate(flat);
  return judge(walk.actual_at(at), walk.expected_at(at), rule) == Verdict::mismatch;
}

GPUDIFF_SHARED ElementPair elements_at(const Walk& walk, uint64_t flat) {
  const Position at = walk.locate(flat);
  ElementPair pair{};
  memcpy(pair.actual.bytes, walk.actual + at.actual, size_of(walk.actual_dtype));
  memcpy(pair.expected.bytes, walk.expected + at.expected, size_of(walk.expected_dtype));
  return pair;
}

}  // namespace gpudiff
