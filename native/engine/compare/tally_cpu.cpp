// Keeps the CPU's tally quick where many elements differ. Nearly every mismatch sets no record, so it only
// has to be counted, which vector instructions can do. All others go through TallyFold::add().
#include <algorithm>
#include <map>
#include <string_view>

#include "engine/compare/cpu.hpp"

namespace gpudiff {
namespace {

// As wide as the doubles that decide it, so that it stays in their vector lanes.
enum Outcome : uint64_t { kMatches = 0, kOnlyCounts = 1, kNeedsRule = 2 };

template <DType kActual, DType kExpected>
GPUDIFF_SHARED void tally_block(FloatScreen<kActual, kExpected> screen, const Walk& walk, const Position& at,
                                int64_t count, const TallyFold& fold, Tally& tally, std::byte* flags) {
  using Screen = decltype(screen);
  const Block<Screen> block(walk, at, count);
  const Position across = walk.axes[0].step;
  const Rule rule = fold.rule;
  const Tally records = tally;
  const uint64_t first = walk.first + at.flat;
  // At a lower index, an equal error is a record too.
  const bool may_tie = first > records.worst || records.worst_severity == UINT64_MAX;
  const double most_error = may_tie ? records.max_absolute : std::nextafter(records.max_absolute, -1.0);

  uint64_t outcomes[kCpuBlock];
  uint64_t seen = 0;
  for (int64_t i = 0; i < count; ++i) {
    const double a = Screen::template widen<kActual>(block.actual[i]);
    const double e = Screen::template widen<kExpected>(block.expected[i]);
    const double error = fabs(a - e);
    const bool is_finite = error < HUGE_VAL;
    const bool matches = (a == e) | (is_finite & (error <= rule.atol + rule.rtol * fabs(e)));
    const bool sets_no_record = is_finite & (error <= most_error) &
                                ((error <= records.max_relative * fabs(e)) | (e == 0)) &
                                (grid_distance(a, e, rule.grid) <= records.max_grid_distance);
    outcomes[i] = matches ? kMatches : sets_no_record ? kOnlyCounts : kNeedsRule;
    seen |= outcomes[i];
  }

  for (int64_t i = 0; (seen & kOnlyCounts) != 0 && i < count;) {
    const uint64_t place = first + i * across.flat - fold.first;
    const uint64_t segment = place >> fold.segment_shift;
    const auto left = static_cast<int64_t>(((segment + 1) << fold.segment_shift) - place);
    const int64_t end = std::min(count, i + divide_up(left, std::max<int64_t>(across.flat, 1)));
    uint64_t counted = 0;
    for (; i < end; ++i) counted += outcomes[i] & kOnlyCounts;
    tally.mismatches += counted;
    if (counted > 0) raise_flag(flags + segment);
  }
  Position here = at;
  for (int64_t i = 0; (seen & kNeedsRule) != 0 && i < count; ++i, here.advance(across, 1)) {
    if (outcomes[i] == kNeedsRule)
      fold.add(tally, {walk.actual_at(here), walk.expected_at(here), walk.first + here.flat}, flags);
  }
}

// The loader picks the widest clone that the processor has.
#define X(name, ...)                                                                                        \
  __attribute__((target_clones("avx2", "default"))) void tally_##name(const Walk& walk, const Position& at, \
                                                                      int64_t count, const TallyFold& fold, \
                                                                      Tally& tally, std::byte* flags) {     \
    tally_block(__VA_ARGS__{}, walk, at, count, fold, tally, flags);                                        \
  }
GPUDIFF_FLOAT_SCREENS(X)
#undef X

}  // namespace

BlockFold<TallyFold> block_fold(const TallyFold& fold, const ScreenChoice& choice) {
#define X(name, ...) {#name, tally_##name},
  static const auto& folds = *new std::map<std::string_view, BlockFold<TallyFold>>{GPUDIFF_FLOAT_SCREENS(X)};
#undef X
  return fold.rule.by_steps || !folds.contains(choice.name) ? nullptr : folds.at(choice.name);
}

}  // namespace gpudiff
