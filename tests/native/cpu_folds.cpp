// The CPU's vector loops must give what the folds give one element at a time, as they run on the GPU.
#include <gtest/gtest.h>

#include <array>
#include <random>

#include "engine/compare/tile.hpp"
#include "engine/diagnose/errors.hpp"

namespace gpudiff {
namespace {

struct Sides {
  Shape shape;
  std::vector<double> actual;
  std::vector<double> expected;
};

// Mismatches of one kind and density, among which are ties, zeros and numbers that are not finite.
Sides random_sides(std::mt19937& random) {
  Sides sides{{static_cast<int64_t>(1 + random() % 12), static_cast<int64_t>(1 + random() % 700)}, {}, {}};
  std::normal_distribution<double> normal;
  const std::array<double, 8> odd = {0, -0.0, NAN, HUGE_VAL, -HUGE_VAL, 1e-7, -6e4, 1e-40};
  const uint64_t kind = random() % 5;
  const uint64_t rarity = uint64_t{1} << random() % 4 * 3;
  const bool has_odd = random() % 2 == 0;
  const auto or_odd = [&](double usual) {
    return has_odd && random() % 50 == 0 ? odd[random() % odd.size()] : usual;
  };
  for (int64_t i = 0; i < sides.shape[0] * sides.shape[1]; ++i) {
    const double column_size = i % sides.shape[1] % 37 == 0 ? 1000 : 1;
    const double e = or_odd(std::round(8 * normal(random)) / 8 * column_size);
    const std::array<double, 5> wrong = {e + 1, 2 * e, 0, e + 1e-3 * column_size * normal(random), -e};
    sides.expected.push_back(e);
    sides.actual.push_back(or_odd(random() % rarity == 0 ? wrong[kind] : e));
  }
  return sides;
}

struct Stored {
  std::vector<std::byte> bytes;
  Layout layout;

  Stored(const std::vector<double>& values, const Shape& shape, DType dtype, bool by_columns)
      : bytes(values.size() * size_of(dtype)),
        layout(dense_layout(reinterpret_cast<uint64_t>(bytes.data()), dtype, shape)) {
    if (by_columns) layout.strides = {size_of(dtype), size_of(dtype) * shape[0]};
    for (size_t flat = 0; flat < values.size(); ++flat) {
      const Element element = round_to(dtype, real_number(values[flat])).value_or(Element{});
      memcpy(reinterpret_cast<void*>(layout.address_of(unflatten(flat, shape))), element.bytes,
             size_of(dtype));
    }
  }
};

TEST(CpuFolds, TheTallyCountsAndFlagsAsEachElementWould) {
  using enum DType;
  const std::vector<std::pair<DType, DType>> pairs = {
      {float16, float16}, {bfloat16, bfloat16}, {float32, float32}, {float64, float64},
      {float16, float32}, {bfloat16, float32},  {float32, float64}};
  std::mt19937 random(1);
  uint64_t both_nan = 0;
  for (int round = 0; round < 700; ++round) {
    SCOPED_TRACE(round);
    const Sides sides = random_sides(random);
    const auto [actual_dtype, expected_dtype] = pairs[round % pairs.size()];
    const Stored actual(sides.actual, sides.shape, actual_dtype, random() % 3 == 0);
    const Stored expected(sides.expected, sides.shape, expected_dtype, random() % 3 == 0);
    const Walk walk = plan_walk(actual.layout, expected.layout, random() % 1000);
    Tolerances asked;
    asked.exact = random() % 4 == 0;
    asked.nan_differs = random() % 4 == 0;
    const TallyFold fold{make_rule(asked, actual_dtype, expected_dtype), walk.first, 3 + round % 8};

    std::vector<std::byte> flags((walk.count >> fold.segment_shift) + 1);
    std::vector<std::byte> plain_flags = flags;
    const Tally found = Tile(walk, nullptr).fold(fold, flags);
    Tally plain;
    for (uint64_t flat = 0; flat < walk.count; ++flat) {
      const Position at = walk.locate(flat);
      fold.add(plain, {walk.actual_at(at), walk.expected_at(at), walk.first + flat}, plain_flags.data());
    }
    const auto fields = [](const Tally& it) {
      return std::tuple(it.mismatches, it.both_nan, it.worst, it.worst_severity, it.max_absolute,
                        it.relative_error(), it.max_grid_distance);
    };
    ASSERT_EQ(fields(found), fields(plain));
    ASSERT_EQ(flags, plain_flags);
    both_nan += plain.both_nan;
  }
  EXPECT_GT(both_nan, 0);
}

// Complex numbers go one at a time.
TEST(CpuFolds, RealNumbersHaveTheErrorsOfComplexOnesWithoutAnImaginaryPart) {
  std::mt19937 random(2);
  std::array<int, 2> outcomes{};
  for (int round = 0; round < 700; ++round) {
    SCOPED_TRACE(round);
    const Sides sides = random_sides(random);
    ErrorFold fold = summing_fold(sides.shape, 4000);
    if (round % 8 != 0) {
      fold.rtol = fold.atol = 1e-5;
      fold.mask_size = round % 2 == 0 ? 500 : HUGE_VAL;
      for (int k = 0; k < ErrorFold::kLimits; ++k) fold.limits[k] = {1e-3 * (k + 1), 5e-3 * (k + 1)};
    }
    const auto measured_as = [&](DType dtype) {
      const Stored actual(sides.actual, sides.shape, dtype, round % 3 == 0);
      const Stored expected(sides.expected, sides.shape, dtype, false);
      return Tile(plan_walk(actual.layout, expected.layout, 0), nullptr).fold(fold);
    };
    const ErrorFold::State found = measured_as(DType::float64);
    const ErrorFold::State plain = measured_as(DType::complex128);
    const Moments& sums = plain.moments;
    ASSERT_NEAR(found.moments.expected, sums.expected, 1e-12 * sums.expected);
    ASSERT_NEAR(found.moments.error, sums.error, 1e-12 * sums.error);
    ASSERT_NEAR(found.moments.product, sums.product, 1e-12 * std::sqrt(sums.expected * sums.error));
    ASSERT_EQ(found.needed_atol, plain.needed_atol);
    ASSERT_DOUBLE_EQ(found.needed_rtol, plain.needed_rtol);
    ASSERT_EQ(found.noise_atol, plain.noise_atol);
    ASSERT_EQ(std::to_array(found.exceeds), std::to_array(plain.exceeds));
    if (plain.needed_atol > 0) ++outcomes[plain.exceeds[ErrorFold::kNoise] ? 1 : 0];
  }
  EXPECT_GT(std::min(outcomes[0], outcomes[1]), 10);
}

}  // namespace
}  // namespace gpudiff
