#include "engine/rule/rule.hpp"

#include <algorithm>
#include <cfloat>

#include "core/base/error.hpp"
#include "core/base/text.hpp"

namespace gpudiff {
namespace {

bool is_float8(DType dtype) { return !is_integer(dtype) && size_of(dtype) == 1; }

Grid coarser_grid(DType a, DType b) {
  if (is_integer(a) || (!is_integer(b) && traits(b).fraction_bits < traits(a).fraction_bits)) a = b;
  if (is_integer(a)) return {};
  return {std::ldexp(1.0, traits(a).min_exponent), 52 - traits(a).fraction_bits};
}

double checked(const std::string& option, double value) {
  if (!std::isfinite(value) || value < 0) {
    throw Error(option + " must be a finite number, 0 or more; got " + short_number(value) + ".");
  }
  return value;
}

float surely_under(double tolerance) {
  return tolerance < FLT_MIN ? 0 : static_cast<float>(std::min<double>(tolerance, FLT_MAX) * (1 - 1e-5));
}

}  // namespace

Rule make_rule(const Tolerances& asked, DType actual, DType expected) {
  const bool has_tolerance = asked.rtol || asked.atol;
  if (int{has_tolerance} + int{asked.ulp.has_value()} + int{asked.exact} > 1) {
    throw Error("--exact, --ulp and --rtol/--atol each set the whole rule. Give only one of them.");
  }
  Rule rule;
  rule.nan_differs = asked.nan_differs;
  rule.grid = coarser_grid(actual, expected);
  if (asked.exact) return rule;
  if (asked.ulp || (!has_tolerance && is_float8(actual) != is_float8(expected))) {
    rule.by_steps = true;
    rule.steps = asked.ulp.value_or(1);
    // A whole step of float4 or of a block scale is up to a factor of 2. Rounding never goes that far.
    rule.is_strict = !asked.ulp && traits(is_float8(actual) ? actual : expected).fraction_bits < 2;
    return rule;
  }
  rule.rtol = checked("--rtol", asked.rtol.value_or(std::max(traits(actual).rtol, traits(expected).rtol)));
  rule.atol = checked("--atol", asked.atol.value_or(std::max(traits(actual).atol, traits(expected).atol)));
  rule.sure_rtol = surely_under(rule.rtol);
  rule.sure_atol = surely_under(rule.atol);
  return rule;
}

bool forgives(const Rule& rule, double error, double expected) {
  // The sum is rounded, which could lift an error of just the tolerance over it.
  if (!rule.by_steps) return error <= allowance(real_number(expected), rule);
  return judge(real_number(expected + error), real_number(expected), rule) == Verdict::match;
}

}  // namespace gpudiff
