// A question about an array that is wrong everywhere meets every element, so it is asked of whole groups.
#pragma once

#include "engine/compare/fold_kernel.cuh"
#include "engine/diagnose/folds/census.hpp"

namespace gpudiff {

template <DType kDType>
struct Shortcut<CensusFold, FloatScreen<kDType, kDType>> : NoHooks {
  using Screen = FloatScreen<kDType, kDType>;
  using Question = CensusFold::Question;
  static constexpr bool kExists = true;

  template <Question kQuestion, class Group>
  __device__ __forceinline__ static bool ask(const CensusFold& fold, CensusFold::State& state,
                                             const Group& actual, const Group& expected) {
#pragma unroll
    for (int i = 0; i < kGroup<Screen>; ++i) {
      const Number a = real_number(Screen::template widen<kDType>(actual[i]));
      const Number e = real_number(Screen::template widen<kDType>(expected[i]));
      fold.answer(kQuestion, state, {a, e, 0});
    }
    return true;
  }

  template <class Group>
  __device__ __forceinline__ static bool absorb(const CensusFold& fold, CensusFold::State& state,
                                                const Group& actual, const Group& expected, uint64_t /*flat*/,
                                                std::byte* /*scratch*/) {
    if (fold.rule.by_steps) return false;
    if (fold.question == Question::constant) return ask<Question::constant>(fold, state, actual, expected);
    if (fold.question == Question::affine) return ask<Question::affine>(fold, state, actual, expected);
    return fold.question == Question::checksum && ask<Question::checksum>(fold, state, actual, expected);
  }
};

}  // namespace gpudiff
