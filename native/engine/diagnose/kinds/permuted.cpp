// The same values in another order.
#include <algorithm>

#include "engine/diagnose/kinds/kinds.hpp"
#include "engine/diagnose/wording.hpp"

namespace gpudiff {
namespace {

bool is_lower(const Number& a, const Number& b) {
  if (a.is_nan() || b.is_nan()) return !a.is_nan();
  return std::tie(a.re, a.im, a.whole) < std::tie(b.re, b.im, b.whole);
}

// The largest gap between the two distributions, in elements.
size_t gap(const std::vector<Number>& a, const std::vector<Number>& b) {
  ptrdiff_t widest = 0;
  for (const Number& value : a) {
    widest = std::max(widest, std::abs((std::ranges::upper_bound(a, value, is_lower) - a.begin()) -
                                       (std::ranges::upper_bound(b, value, is_lower) - b.begin())));
  }
  return widest;
}

size_t matches(const Evidence& evidence, std::span<const Number> actual, std::span<const Number> expected) {
  size_t count = 0;
  for (size_t i = 0; i < std::min(actual.size(), expected.size()); ++i) {
    count += evidence.is_wrong({actual[i], expected[i], 0}) ? 0 : 1;
  }
  return count;
}

bool checksums_agree(const Evidence& evidence) {
  // Every difference counts: a value may have moved to where it nearly matches.
  CensusFold fold{Rule{}, CensusFold::Question::checksum};
  fold.as_float32 = evidence.actual.dtype == DType::float32 || evidence.expected.dtype == DType::float32;
  return evidence.view().fold(fold).checksum == 0;
}

}  // namespace

MaybeFinding find_permuted(const Evidence& evidence) {
  // With few distinct values, equal counts of each are likely by chance.
  if (distinct_expected(evidence.few(64)) < 4) return std::nullopt;
  std::vector<Number> actual;
  std::vector<Number> expected;
  for (const Sample& it : evidence.sample) {
    actual.push_back(it.actual);
    expected.push_back(it.expected);
  }
  std::ranges::sort(actual, is_lower);
  std::ranges::sort(expected, is_lower);
  const size_t size = actual.size();

  bool is_proven = false;
  if (evidence.has_all()) {
    const size_t paired = matches(evidence, actual, expected);
    // Pairing up in sorted order proves nothing where the neighbours would pair up too.
    is_proven = paired == size && 4 * matches(evidence, std::span(actual).subspan(1), expected) < size;
    if (!is_proven && 2 * paired < size) return std::nullopt;
  }
  if (!is_proven) {
    // Two samples of one distribution hardly ever lie further apart.
    const size_t widest = std::max(gap(actual, expected), gap(expected, actual));
    if (widest * widest > 12 * size || !checksums_agree(evidence)) return std::nullopt;
  }
  const char* text = "the same values in another order: atomics, an unstable sort or a wrong index?";
  return Finding{"permuted", "what", text, evidence.mismatches, {}};
}

}  // namespace gpudiff
