#include "engine/diagnose/nature/separation.hpp"

#include <algorithm>

#include "core/base/text.hpp"

namespace gpudiff {
namespace {

using Basis = Separation::Basis;

double up_to_two_digits(double value) {
  return value > 0 && std::isfinite(value) ? rounded_to_digits(value * 1.05, 2) : value;
}

Allowance at_least(const Allowance& allowance, double factor, double least) {
  return {std::max(allowance.relative * factor, least), std::max(allowance.local * factor, least)};
}

class Separator {
 public:
  Separator(const Evidence& evidence, uint64_t keep)
      : evidence_(evidence), background_(evidence.background()), keep_(keep) {}

  Separation run() {
    const double worst = evidence_.found.tally.max_absolute;
    result_.fold = summing_fold(evidence_.shape, std::max(background_.largest, worst));
    result_.rule = evidence_.rule;
    const DType actual = evidence_.actual.dtype;
    const DType expected = evidence_.expected.dtype;
    if (!is_integer(actual) && !is_integer(expected))
      result_.held = held_precision(actual, expected, background_);
    if (!result_.held || holds_whole_numbers(*result_.held, background_)) {
      separate_whole_numbers();
    } else {
      estimate(*result_.held);
      set_limits(*result_.held);
      // Where all is wrong, no element needs holding against the limits.
      const bool has_no_noise = result_.basis == Basis::no_noise;
      ErrorFold fold = result_.fold;
      if (has_no_noise) fold.atol = HUGE_VAL;
      result_.measured = measure(evidence_.view(), fold);
      if (has_no_noise || !evidence_.has_only_finite()) std::ranges::fill(result_.measured.exceeds, true);
      if (result_.exceeds(ErrorFold::kNoise)) find_suspects();
    }
    return std::move(result_);
  }

 private:
  // Pixels and quantised values are rounded from real numbers, and so can be off by one.
  void separate_whole_numbers() {
    result_.basis = Basis::whole_numbers;
    result_.measured = measure(evidence_.view(), result_.fold);
    result_.suspects = evidence_.found;
    std::vector<Sample> by_one;
    size_t by_a_few = 0;
    for (const Sample& it : evidence_.sample) {
      const double error = distance(it.actual, it.expected);
      if (error <= 1) by_one.push_back(it);
      by_a_few += error > 1 && error <= 3 ? 1 : 0;
    }
    if (size_of(evidence_.actual.dtype) > 1 || by_one.size() < 16 || 4 * by_a_few > by_one.size() ||
        distinct_expected(by_one) < 12 || !is_two_sided(by_one)) {
      return;
    }
    result_.noise_fails = true;
    result_.rule = evidence_.rule_with(0, 1);
    result_.suspects = evidence_.found.tally.max_absolute <= 1 ? Scan{} : scan_by(result_.rule);
  }

  void estimate(const Precision& held) {
    const auto settle = [&](Basis basis, const Noise& noise) {
      result_.basis = basis;
      result_.noise = noise;
    };
    if (background_.points < 16 || background_.typical_scale == 0) {
      return settle(Basis::too_few, least_noise(background_, held));
    }
    const double most = most_rounding(held);
    // A running sum is kept in the dtype that it is stored in.
    const std::optional<Noise> gathered = accumulated_noise(background_, held);
    if (gathered && gathered->level() <= (held.is_wide() ? held.most : most)) {
      result_.bulk_level = gathered->level();
      return settle(Basis::accumulated, *gathered);
    }
    const Noise bulk = bulk_noise(background_, held);
    result_.bulk_level = bulk.level();
    if (bulk.level() <= held.most) return settle(Basis::bulk, bulk);

    const QuietPart quiet = quiet_part(background_, held);
    const double contrast = bulk.level() / quiet.noise.level();
    const bool is_apart = bulk.level() > most ? contrast > 3 : contrast > 5 && quiet.share >= 0.1;
    if (is_apart && quiet.noise.level() <= most) return settle(Basis::quiet_part, quiet.noise);
    if (bulk.level() <= std::max(kSurelyBug, 1.5 * most)) return settle(Basis::bulk, bulk);
    settle(Basis::no_noise, least_noise(background_, held));
  }

  void set_limits(const Precision& held) {
    ErrorFold& fold = result_.fold;
    const Rule& rule = evidence_.rule;
    const Noise& noise = result_.noise;
    const double steps = std::ldexp(static_cast<double>(rule.steps), rule.grid.shift - 52);
    fold.rtol = rule.by_steps ? steps : rule.rtol;
    fold.atol = rule.by_steps ? steps * rule.grid.smallest_normal : rule.atol;
    fold.least_scale = noise.least_scale;
    fold.mask_size = background_.mask_size;

    // What a few roundings of intermediate values can do to any one element, however rare that is.
    const Precision used = result_.has_rounding() ? precision_for(noise.level(), held, background_) : held;
    const double reach = used.is_wide() ? used.most : std::min(4 * used.roundoff(), 0.125);
    Allowance* limits = fold.limits;
    if (result_.basis == Basis::too_few) {
      limits[ErrorFold::kNoise] = limits[ErrorFold::kDoubt] = at_least({}, 1, reach / 2);
      limits[ErrorFold::kGross] = at_least({}, 1, std::max(kSurelyBug / 2, reach));
      return;
    }
    // The largest error of float8 is hardly more than its usual one.
    const double tail = held.fraction_bits < 7 ? noise.tail / 1.5 : noise.tail;
    limits[ErrorFold::kNoise] =
        at_least({noise.relative, noise.local}, tail, held.is_wide() ? 16 * held.roundoff() : 0);
    limits[ErrorFold::kDoubt] = at_least(limits[ErrorFold::kNoise], 1, reach);
    limits[ErrorFold::kGross] = at_least(limits[ErrorFold::kNoise], 2.5, 1.5 * reach);
  }

  Scan scan_by(const Rule& rule) const {
    const auto stands_out = [&](const Sample& it) {
      return judge(it.actual, it.expected, rule) == Verdict::mismatch;
    };
    if (evidence_.has_all() && std::ranges::all_of(evidence_.sample, stands_out)) return evidence_.found;
    Pair view = evidence_.view();
    return scan(view, rule, keep_);
  }

  // Where no noise shows, a pass to leave out the bug's own smallest errors is not worth its time.
  bool is_all_bug(const Rule& rule) const {
    if (evidence_.has_all() || result_.basis != Basis::no_noise) return false;
    const auto is_small = [&](const Sample& it) {
      return judge(it.actual, it.expected, rule) != Verdict::mismatch;
    };
    const std::span<const Sample> sample = evidence_.sample;
    return !is_small(sample.front()) && !is_small(sample.back()) &&
           16 * std::ranges::count_if(sample, is_small) < std::ssize(sample);
  }

  // The last of the noise may just pass the limit. Where the bug lies far beyond, a wider one loses nothing.
  Rule with_margin(double rtol, double atol) const {
    const auto beyond = [&](double factor) {
      const Rule rule = evidence_.rule_with(factor * rtol, factor * atol);
      return std::ranges::count_if(evidence_.sample, [&](const Sample& it) {
        return judge(it.actual, it.expected, rule) == Verdict::mismatch;
      });
    };
    const auto near = beyond(1);
    const bool has_room = near > 0 && near < std::ssize(evidence_.sample) && 16 * beyond(16) >= 15 * near;
    return has_room ? evidence_.rule_with(up_to_two_digits(1.3 * rtol), up_to_two_digits(1.3 * atol))
                    : evidence_.rule_with(rtol, atol);
  }

  // One tolerance must do for the whole array. It covers the noise of the largest values, unless that would
  // hide all that is wrong among smaller ones.
  void find_suspects() {
    const ErrorFold& fold = result_.fold;
    const Allowance& noise = fold.limits[ErrorFold::kNoise];
    const double lowest = noise.local * fold.least_scale;
    result_.suspects = evidence_.found;
    // Errors too large for rounding are no noise to look past.
    if (result_.basis == Basis::bulk && !result_.has_rounding()) return;
    for (double wanted : {std::max(result_.measured.noise_atol, lowest), lowest}) {
      if (noise.relative <= fold.rtol && wanted <= fold.atol) return;
      const double rtol = noise.relative <= fold.rtol ? fold.rtol : up_to_two_digits(noise.relative);
      const double atol = wanted <= fold.atol ? fold.atol : up_to_two_digits(wanted);
      if (!std::isfinite(rtol + atol)) return;
      const Rule rule = with_margin(rtol, atol);
      if (is_all_bug(rule)) return;
      Scan suspects = scan_by(rule);
      if (suspects.tally.mismatches == 0) continue;
      result_.rule = rule;
      result_.suspects = std::move(suspects);
      result_.noise_fails = noise_fails();
      return;
    }
  }

  // Some of a bug's errors are as small as noise too. But those lie among its large ones.
  bool noise_fails() const {
    const uint64_t forgiven = evidence_.mismatches - result_.suspects.tally.mismatches;
    if (forgiven < 4 || !result_.has_rounding()) return false;
    if (4 * forgiven >= evidence_.mismatches) return true;
    size_t hits = 0;
    size_t spoilt = 0;
    for (const Stretch& stretch : background_.stretches) {
      const auto failing = [&](double rtol, double atol) {
        return std::ranges::count_if(stretch.points,
                                     [&](const Point& it) { return it.error > atol + rtol * it.size; });
      };
      if (failing(result_.rule.rtol, result_.rule.atol) > 0) {
        ++spoilt;
      } else {
        hits += failing(result_.fold.rtol, result_.fold.atol);
      }
    }
    return hits >= 4 + spoilt / 16;
  }

  const Evidence& evidence_;
  const Background& background_;
  const uint64_t keep_;
  Separation result_;
};

}  // namespace

bool Separation::has_rounding() const {
  const bool is_seen = basis == Basis::bulk || basis == Basis::quiet_part || basis == Basis::accumulated;
  return is_seen && held && noise.level() <= most_rounding(*held);
}

Separation separate(const Evidence& evidence, uint64_t keep) { return Separator(evidence, keep).run(); }

bool is_two_sided(std::span<const Sample> mismatches) {
  size_t upward = 0;
  size_t outward = 0;
  for (const Sample& it : mismatches) {
    upward += it.actual.re > it.expected.re ? 1 : 0;
    outward += fabs(it.actual.re) > fabs(it.expected.re) ? 1 : 0;
  }
  const size_t all = mismatches.size();
  return 5 * std::min({upward, all - upward, outward, all - outward}) > all;
}

}  // namespace gpudiff
