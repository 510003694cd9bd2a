// The fold that compares after reversing the bytes of each actual element, which it gets as an unsigned
// integer.
#pragma once

#include "engine/compare/fold.hpp"
#include "engine/rule/rule.hpp"

namespace gpudiff {

struct ByteOrderFold {
  static constexpr const char* kName = "byte_order";
  static constexpr bool kScreened = false;
  using State = Occurrences;

  Rule rule;
  DType dtype;

  GPUDIFF_SHARED Number reversed(uint64_t bits) const {
    uint64_t turned = 0;
    for (int64_t i = 0; i < size_of(dtype); ++i, bits >>= 8) turned = turned << 8 | (bits & 0xff);
    Element element{};
    memcpy(element.bytes, &turned, sizeof turned);
    return load(dtype, element.bytes);
  }

  GPUDIFF_SHARED void add(Occurrences& mismatches, const Item& item, std::byte* /*scratch*/) const {
    if (judge(reversed(static_cast<uint64_t>(item.actual.whole)), item.expected, rule) == Verdict::mismatch)
      mismatches.add(item.flat);
  }

  GPUDIFF_SHARED static void merge(Occurrences& into, const Occurrences& other) { into.merge(other); }
};

}  // namespace gpudiff
