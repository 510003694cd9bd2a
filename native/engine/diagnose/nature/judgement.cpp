#include "engine/diagnose/nature/judgement.hpp"

#include <algorithm>

#include "engine/diagnose/nature/structure.hpp"
#include "engine/diagnose/wording.hpp"

namespace gpudiff {
namespace {

using Basis = Separation::Basis;

// The median error of the finite mismatches, against their values or `scale`, whichever is larger.
double typical_ratio(std::span<const Sample> mismatches, double scale) {
  std::vector<double> ratios;
  for (const Sample& it : mismatches) {
    if (!it.actual.is_finite() || !it.expected.is_finite()) continue;
    ratios.push_back(distance(it.actual, it.expected) / std::max(size_of(it.expected), scale));
  }
  return median(ratios);
}

class Judge {
 public:
  Judge(const Evidence& evidence, const Separation& separation, const std::vector<Finding>& findings)
      : evidence_(evidence),
        separation_(separation),
        findings_(findings),
        size_(error_size(separation.fold, separation.measured)),
        suspects_(separation.suspects.tally.mismatches) {}

  Judgement run() const {
    if (!evidence_.has_only_finite()) return {Nature::bug, "rounding does not explain a wrong NaN or Inf"};
    if (has_ties() && !has("region"))
      return {Nature::unclear, "only neighbours changed places, which ties allow"};
    if (separation_.basis == Basis::whole_numbers || !separation_.held) return of_whole_numbers();
    if (size_.expected == 0) {
      const double largest = evidence_.found.tally.max_absolute;
      return {
          largest >= kSurelyBug || !findings_.empty() ? Nature::bug : Nature::unclear,
          "errors up to " + short_number(largest, 2) + ", with only zeros expected to measure them against"};
    }
    const Precision& held = *separation_.held;
    if (separation_.basis == Basis::too_few) return of_few(held);
    if (separation_.basis == Basis::no_noise) return {Nature::bug, sizes(held) + lost_term()};
    if (separation_.exceeds(ErrorFold::kDoubt)) return of_outliers(held);
    return of_even_errors(held);
  }

 private:
  bool has(const std::string& kind) const { return std::ranges::count(findings_, kind, &Finding::kind) > 0; }
  bool has_topic(const std::string& topic) const {
    return std::ranges::any_of(findings_,
                               [&](const Finding& it) { return it.topic == topic && it.kind != "profile"; });
  }
  bool has_ties() const {
    return std::ranges::any_of(findings_,
                               [](const Finding& it) { return it.detail("neighbours") != nullptr; });
  }

  Judgement of_whole_numbers() const {
    const double largest = evidence_.found.tally.max_absolute;
    const std::string errors =
        "whole numbers differ by " + (largest > 1 ? "up to " + short_number(largest) : "1");
    if (largest > 1 || !findings_.empty()) return {Nature::bug, errors + ", which rounding does not explain"};
    const std::string rounded = errors + ", as rounding from real numbers can make them";
    if (suspects_ == 0) return {Nature::rounding, rounded};
    const bool is_narrow = size_of(evidence_.actual.dtype) == 1 && evidence_.actual.dtype != DType::boolean;
    const bool may_be_rounded =
        is_narrow ? evidence_.background().typical_scale >= 4
                  : distinct_expected(evidence_.sample) >= 12 && is_two_sided(evidence_.sample);
    return may_be_rounded ? Judgement{Nature::unclear, rounded} : Judgement{Nature::bug, errors};
  }

  Judgement of_few(const Precision& held) const {
    if (separation_.exceeds(ErrorFold::kGross)) return {Nature::bug, sizes(held)};
    // A wrong value may well lie within a few steps of a narrow format.
    const bool may_be_chance = !held.is_wide() && evidence_.count < 4;
    if (separation_.exceeds(ErrorFold::kNoise) || !findings_.empty() || may_be_chance) {
      return {has_topic("what") ? Nature::bug : Nature::unclear,
              sizes(held) + "; too few values to tell more"};
    }
    return {Nature::rounding, sizes(held)};
  }

  Judgement of_outliers(const Precision& held) const {
    if (has_topic("what")) return {is_cut() ? Nature::unclear : Nature::bug, sizes(held)};
    // What was copied is exact, beside what was computed at a lower precision.
    const bool may_be_copied = separation_.basis == Basis::quiet_part && separation_.noise.is_absent &&
                               separation_.bulk_level <= most_rounding(held);
    if (may_be_copied) return {Nature::unclear, sizes(held) + "; a lower precision may, but a part is exact"};
    const bool is_sure = separation_.exceeds(ErrorFold::kGross) || has_topic("where");
    if (is_sure) return {Nature::bug, sizes(held) + lost_term()};
    // Then the bulk is in doubt too, and its structure may decide.
    if (!separation_.has_rounding()) return of_even_errors(held);
    return {Nature::unclear, sizes(held) + "; they may be its rare extremes"};
  }

  Judgement of_even_errors(const Precision& held) const {
    const double level = separation_.noise.level();
    const bool is_own = level <= held.most;
    if (has_topic("what")) {
      const bool is_small = (is_own && suspects_ == 0) || is_cut();
      return {is_small ? Nature::unclear : Nature::bug,
              sizes(held) + (is_small ? "; but they have a pattern" : "")};
    }
    if (has_topic("where") || (has("profile") && suspects_ >= 64 && !held.is_wide())) {
      return {Nature::unclear, sizes(held) + "; but they lie in a pattern"};
    }
    // The order of a long sum alone gives float32 and float64 errors to one side.
    if (!(is_own && held.is_wide()) && !is_correctly_rounded()) {
      const bool accumulates = separation_.basis == Basis::accumulated;
      if (const auto structure = find_structure(evidence_, separation_.noise, held, accumulates)) {
        return {structure->is_decisive && !is_own ? Nature::bug : Nature::unclear,
                sizes(held) + (is_own ? "; but" : ", and") + " the errors " + structure->words};
      }
    }
    if (separation_.has_rounding() && (separation_.basis != Basis::quiet_part || is_own)) {
      return {Nature::rounding,
              overall() + ", " + explains(precision_for(level, held, evidence_.background()))};
    }
    // Two arrays cannot tell inputs that were quantised from a lost term of that size.
    const bool fits_float8 = level > 0.02 && level < kSurelyBug && held.fraction_bits >= 7;
    if (fits_float8)
      return {Nature::unclear, sizes(held) + "; float8 inputs would explain it, or a lost term"};
    const bool is_far = held.is_wide() && level > 0x1p-7 * 1.5;
    return {is_far ? Nature::bug : Nature::unclear,
            sizes(held) + (is_far ? lost_term() : "; no pattern shows")};
  }

  bool is_correctly_rounded() const {
    return evidence_.found.tally.max_grid_distance <= (uint64_t{1} << evidence_.rule.grid.shift) / 2;
  }

  // Positive inputs that are cut to TF32 give a product that is too small by a steady factor.
  bool is_cut() const {
    const long double slope = size_.product / size_.expected;
    return has("scaled") && evidence_.actual.dtype == DType::float32 && slope < -kMostTruncation / 4 &&
           slope >= -kMostTruncation && size_.error / size_.expected <= kMostTruncation * kMostTruncation;
  }

  // What is lost from a sum of independent terms has nothing in common with what is left.
  std::string lost_term() const {
    const long double share = size_.error / size_.expected;
    const long double lean = size_.product / size_.error;
    const bool is_lost = findings_.empty() && 2 * evidence_.mismatches > evidence_.count && share < 0.25 &&
                         share * evidence_.count > 36 && lean < -0.6 && lean > -1.4;
    return is_lost ? "; yet well correlated: a lost term?" : "";
  }

  std::string overall() const { return "relative error " + percent_text(size_.relative_l2().value_or(0)); }

  static std::string explains(const Precision& precision) {
    return "where " + precision.words() + " rounding explains up to " + percent_text(precision.most);
  }

  std::string sizes(const Precision& held) const {
    const Background& background = evidence_.background();
    const bool is_partial = suspects_ > 0 && 2 * suspects_ <= evidence_.count;
    const bool is_over_noise = suspects_ > 0 && separation_.has_rounding() && !separation_.noise.is_absent;
    std::string text = overall();
    if (is_partial || is_over_noise) {
      const double ratio = typical_ratio(separation_.suspects.spread, background.typical_scale);
      text = (suspects_ == 1 ? "an error of " : "errors of about ") + percent_text(ratio) +
             " of the values' size";
      if (!std::isfinite(ratio)) text = "errors where zeros are expected";
    }
    if (!is_over_noise) return text + ", " + explains(held);
    const double level = separation_.noise.level();
    return text + ", over " + precision_for(level, held, background).words() + " noise of " +
           percent_text(level);
  }

  const Evidence& evidence_;
  const Separation& separation_;
  const std::vector<Finding>& findings_;
  const ErrorSize size_;
  const uint64_t suspects_;
};

// Up to 1, 2, 3 or 5 times a power of ten.
double round_up(double value) {
  const int exponent = static_cast<int>(std::floor(std::log10(value)));
  for (const char* lead : {"1e", "2e", "3e", "5e", "10e"}) {
    const double round = parse_number<double>(lead + std::to_string(exponent)).value_or(0);
    if (round > value * (1 + 1e-9)) return round;
  }
  return 2 * value;
}

// Raises only one tolerance: whichever then lets less through.
std::pair<double, double> tolerances_that_pass(const Evidence& evidence, const Separation& separation) {
  if (separation.basis == Basis::whole_numbers) return {0, 1};
  const double rtol = separation.fold.rtol;
  const double atol = separation.fold.atol;
  if (separation.measured.needed_atol == 0) return {rtol, atol};
  const double more_rtol = separation.measured.needed_rtol;
  const double more_atol = separation.measured.needed_atol;
  std::vector<double> sizes;
  for (const Stretch& stretch : evidence.background().stretches) sizes.push_back(stretch.points[0].size);
  const double size = median(sizes);
  if (more_rtol < 0.5 && atol + more_rtol * size < more_atol + rtol * size)
    return {round_up(more_rtol), atol};
  return {rtol, round_up(more_atol)};
}

// Its name, and the words for it.
std::pair<std::string, std::string> source_of_noise(const Evidence& evidence, const Separation& separation) {
  if (separation.basis == Basis::whole_numbers || !separation.held)
    return {name_of(evidence.actual.dtype), "integer"};
  const Precision precision =
      precision_for(separation.noise.level(), *separation.held, evidence.background());
  return {precision.name, precision.words()};
}

std::string options_text(double rtol, double atol) {
  return "--rtol " + short_number(rtol) + " --atol " + short_number(atol);
}

}  // namespace

Judgement judge_nature(const Evidence& evidence, const Separation& separation,
                       const std::vector<Finding>& findings) {
  return Judge(evidence, separation, findings).run();
}

Judgement judge_sample(const Evidence& evidence) {
  if (!evidence.has_only_finite()) return {Nature::bug, "rounding does not explain a wrong NaN or Inf"};
  // The mismatches of noise are the values near 0, so these alone give no scale.
  const double ratio = typical_ratio(evidence.sample, evidence.found.tally.probed_size);
  if (!std::isfinite(ratio)) return {Nature::unclear, "errors where zeros are expected"};
  const bool is_coarse = size_of(evidence.actual.dtype) == 1 || size_of(evidence.expected.dtype) == 1;
  return {ratio > kSurelyBug && !is_coarse ? Nature::bug : Nature::unclear,
          "errors of about " + percent_text(ratio) + " of the largest values' size, in a sample"};
}

Finding rounding_finding(const Evidence& evidence, const Separation& separation) {
  const auto [rtol, atol] = tolerances_that_pass(evidence, separation);
  const auto [name, words] = source_of_noise(evidence, separation);
  const bool accumulates = separation.basis == Basis::accumulated;
  const std::string errors =
      accumulates ? "errors that accumulate " + along_text(evidence, evidence.long_axes().back())
                  : "small errors with no pattern";
  return {"rounding",
          "what",
          errors + ", as from " + words + " rounding: " + options_text(rtol, atol) + " passes",
          evidence.mismatches,
          {{"precision", name}, {"rtol", rtol}, {"atol", atol}, {"accumulates", accumulates}}};
}

Finding outliers_finding(const Evidence& evidence, const Separation& separation) {
  const auto [name, words] = source_of_noise(evidence, separation);
  const Rule& rule = separation.rule;
  const uint64_t count = separation.suspects.tally.mismatches;
  const uint64_t first = separation.suspects.spread[0].flat;
  return {"outliers",
          "noise",
          with_commas(count) + (count > 1 ? " stand" : " stands") + " out from " + words + " noise; " +
              options_text(rule.rtol, rule.atol) + " hides the other " +
              with_commas(evidence.mismatches - count),
          count,
          {{"precision", name},
           {"rtol", rule.rtol},
           {"atol", rule.atol},
           {"first", evidence.part.index_in_whole(first)}}};
}

}  // namespace gpudiff
