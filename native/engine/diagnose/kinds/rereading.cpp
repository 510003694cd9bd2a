#include "engine/diagnose/kinds/rereading.hpp"

#include <algorithm>

#include "core/base/text.hpp"

namespace gpudiff {
namespace {

// Such as counts and indices, whose differences are no rounding errors.
bool are_exact_whole_numbers(std::span<const Sample> samples, const Rule& rule) {
  const auto is_exact = [&](double value) {
    return value == std::floor(value) && std::ldexp(fabs(value), rule.grid.shift - 52) < 0.25;
  };
  return std::ranges::all_of(
      samples, [&](const Sample& it) { return is_exact(it.actual.re) && is_exact(it.expected.re); });
}

// Zeros and tiny values agree with each other wherever they come from.
bool has_telling_values(std::span<const Sample> samples, const Rule& rule) {
  const auto is_telling = [&](const Number& it) {
    return judge(real_number(0), it, rule) == Verdict::mismatch;
  };
  const size_t telling = std::ranges::count_if(
      samples, [&](const Sample& it) { return is_telling(it.actual) && is_telling(it.expected); });
  return 8 * telling >= samples.size();
}

}  // namespace

std::optional<Agreement> guess_agreement(const Evidence& evidence, const Rule& rule,
                                         std::span<const Sample> now) {
  const auto failing = [&](const Rule& by) -> size_t {
    return std::ranges::count_if(
        now, [&](const Sample& it) { return judge(it.actual, it.expected, by) == Verdict::mismatch; });
  };
  if (now.empty()) return std::nullopt;
  // A misplaced result usually has rounding errors too.
  std::vector<double> sizes;
  for (const Sample& it : now) sizes.push_back(modulus(it.expected.re, it.expected.im));
  const double size = std::min(evidence.typical_error(), median(sizes));
  std::vector<double> residuals;
  for (const Sample& it : now) residuals.push_back(distance(it.actual, it.expected));
  const double residual = median(residuals);
  double slack = std::pow(10, std::floor(std::log10(size)) - 3);
  // Those of a 16-bit format are larger, but still far below the mismatches.
  if (now.size() >= 16 && 8 * residual > slack && 64 * residual < size)
    slack = rounded_to_digits(12 * residual, 1);
  Rule lenient = rule;
  if (!rule.by_steps && !is_integer(evidence.actual.dtype) && slack > rule.atol && slack < HUGE_VAL &&
      !are_exact_whole_numbers(now, rule)) {
    lenient = evidence.rule_with(rule.rtol, slack);
  }
  if (8 * failing(lenient) > now.size() || !has_telling_values(now, lenient)) return std::nullopt;
  if (failing(rule) == failing(lenient)) return Agreement{rule, 0, ""};
  return Agreement{lenient, 0, ", within " + short_number(slack)};
}

bool settle(const Evidence& evidence, Agreement& agreement, uint64_t left) {
  if (left > 0 && (10 * left > evidence.mismatches || evidence.mismatches < 64)) return false;
  agreement.left = left;
  if (left > 0) agreement.caveats += ", but for " + counted(left, "element");
  return true;
}

std::optional<Agreement> agreement_of(const Evidence& evidence, Pair view,
                                      const std::vector<uint64_t>& flats) {
  // Where the data is not at hand, each element is a request of its own.
  if (!view.is_whole()) {
    const auto fits = [&](uint64_t flat) {
      return guess_agreement(evidence, evidence.rule, view.samples({&flat, 1})).has_value();
    };
    if (std::none_of(flats.begin(), flats.begin() + std::min<int64_t>(std::ssize(flats), 2), fits)) {
      return std::nullopt;
    }
  }
  std::optional<Agreement> agreement = guess_agreement(evidence, evidence.rule, view.samples(flats));
  if (agreement && settle(evidence, *agreement, count_mismatches(view, agreement->rule))) return agreement;
  return std::nullopt;
}

bool can_tell_readings_apart(const Evidence& evidence) {
  return evidence.mismatches >= 24 || (evidence.mismatches >= 4 && distinct_expected(evidence.sample) >= 4);
}

}  // namespace gpudiff
