#include "engine/diagnose/errors.hpp"

#include <algorithm>

#include "core/base/text.hpp"
#include "engine/diagnose/background.hpp"

namespace gpudiff {

ErrorFold summing_fold(const Shape& shape, double largest) {
  const int exponent = largest > 0 ? std::clamp(std::ilogb(largest), -1000, 1000) : 0;
  ErrorFold fold;
  fold.runs = runs_for(shape);
  fold.unit = std::ldexp(1.0, -exponent);
  return fold;
}

ErrorFold::State measure(Pair pair, const ErrorFold& fold) { return pair.fold(fold); }

ErrorSize error_size(const ErrorFold& fold, const ErrorFold::State& state) {
  const long double square = static_cast<long double>(fold.unit) * fold.unit;
  return {state.moments.expected / square, state.moments.error / square, state.moments.product / square};
}

void ErrorSize::merge(const ErrorSize& other) {
  expected += other.expected;
  error += other.error;
  product += other.product;
}

std::optional<double> ErrorSize::relative_l2() const {
  const auto ratio = static_cast<double>(std::sqrt(error / expected));
  return std::isfinite(ratio) && std::isfinite(expected) ? std::optional(rounded_to_digits(ratio))
                                                         : std::nullopt;
}

std::optional<double> ErrorSize::cosine() const {
  const long double actual = expected + 2 * product + error;
  // The sum cancels where actual is all but zero.
  if (!(actual > 1e-8 * expected && expected > 0 && std::isfinite(actual))) return std::nullopt;
  const auto cosine = static_cast<double>((expected + product) / std::sqrt(actual) / std::sqrt(expected));
  return std::clamp(std::round(cosine * 1e7) / 1e7 + 0.0, -1.0, 1.0);
}

}  // namespace gpudiff
