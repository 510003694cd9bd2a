// The size of the error over a whole array.
#pragma once

#include <optional>

#include "engine/compare/pair.hpp"
#include "engine/diagnose/error_size.hpp"
#include "engine/diagnose/folds/error_fold.hpp"

namespace gpudiff {

// A fold that only sums, for values of about this size or less.
ErrorFold summing_fold(const Shape& shape, double largest);
ErrorFold::State measure(Pair pair, const ErrorFold& fold);
ErrorSize error_size(const ErrorFold& fold, const ErrorFold::State& state);

}  // namespace gpudiff
