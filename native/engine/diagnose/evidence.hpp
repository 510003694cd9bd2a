// What a kind of finding works from: a sample to guess with, and all the data to check the guess.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "core/array/selection.hpp"
#include "engine/compare/scan.hpp"
#include "engine/diagnose/background.hpp"
#include "engine/diagnose/box.hpp"
#include "engine/diagnose/folds/census.hpp"
#include "engine/diagnose/places.hpp"

namespace gpudiff {

// Thrown in place of a second reading that would keep the user waiting.
struct TooSlow : std::exception {};

// Indices are those of the part, unless a name says otherwise.
class Evidence {
 public:
  // `found` is the scan of `pair` by `rule`, with at least one mismatch.
  Evidence(const Pair& pair, const Tolerances& asked, const Rule& rule, const Selection& part,
           const Scan& found);
  // The mismatches of the same arrays by a looser rule.
  Evidence(const Evidence& all, const Rule& rule, const Scan& found);

  const Tolerances& asked;
  const Rule& rule;
  const Selection& part;
  const Scan& found;
  const Layout& actual;
  const Layout& expected;
  const Shape& shape;
  const uint64_t count;
  const uint64_t mismatches;
  const std::span<const Sample> sample;  // Of the mismatches.

  bool has_all() const { return sample.size() == mismatches; }
  bool has_only_finite() const {
    return found.worst->actual.is_finite() && found.worst->expected.is_finite();
  }
  // At most `most` of the sample, from all over it.
  std::vector<Sample> few(size_t most) const;
  // The axes of more than one element.
  std::vector<size_t> long_axes() const;
  bool is_wrong(const Item& item) const {
    return judge(item.actual, item.expected, rule) == Verdict::mismatch;
  }
  // The user's rule, with other tolerances.
  Rule rule_with(double rtol, double atol) const;
  // The median error of the finite mismatches.
  double typical_error() const { return typical_error_; }

  // These may throw TooSlow.
  Pair view(const Layout& of_actual, const Layout& of_expected) const;
  Pair view(const Box& box) const { return view(part_of(actual, box), part_of(expected, box)); }
  Pair view() const { return view(actual, expected); }
  const Background& background() const;
  const Places& places() const;
  uint64_t mismatches_in(const Box& box) const;
  CensusFold::State census(const CensusFold& fold) const;
  // The answer over the sample alone.
  CensusFold::State poll(const CensusFold& fold) const;

 private:
  const Pair& pair_;
  double typical_error_;
  // Read at their first use.
  mutable std::shared_ptr<const Background> background_;
  mutable std::optional<Places> places_;
};

// Every element of a small view, row-major.
std::vector<Sample> read_all(Pair view);
uint64_t count_mismatches(Pair view, const Rule& rule);
// Up to `most` elements along an axis, from around one element.
struct Line {
  int64_t first;  // The index along the axis of samples[0].
  std::vector<Sample> samples;
};
Line read_line(const Evidence& evidence, uint64_t flat, size_t axis, int64_t most);
size_t distinct_expected(std::span<const Sample> samples);

// Whether a claim about values that holds for `agreeing` of the mismatches is worth making.
bool is_convincing(uint64_t agreeing, uint64_t mismatches, uint64_t least);
// How many nats shorter the mismatches' places are to write down, knowing that `inside` of them lie in a set
// of `size` elements. A pattern must save more than it takes to describe, or chance may have made it.
double nats_saved(const Evidence& evidence, uint64_t inside, uint64_t size);
constexpr double kSureNats = 12;

}  // namespace gpudiff
