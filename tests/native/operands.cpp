// What one operand takes from another.
#include <gtest/gtest.h>

#include "core/base/error.hpp"
#include "engine/operand/description.hpp"
#include "engine/operand/resolve.hpp"

namespace gpudiff {
namespace {

const Operand kUntyped = read_operand({.address = 4096}, {.extent = Shape{4}});
const Operand kNumber = number_operand("0", {});

Operand array_of(const char* dtype) {
  return read_operand({.address = 4096, .dtype = dtype, .shape = Shape{4}});
}

std::vector<DType> dtypes_of(const std::vector<Operand>& operands) {
  std::vector<std::string> warnings;
  std::vector<DType> dtypes;
  for (const Side& side : resolve(operands, std::nullopt, warnings)) dtypes.push_back(side.layout.dtype);
  return dtypes;
}

TEST(Operands, AnUntypedPointerTakesTheOtherSidesDType) {
  EXPECT_EQ(dtypes_of({kUntyped, array_of("int16")}), std::vector(2, DType::int16));
  EXPECT_EQ(dtypes_of({array_of("int16"), kNumber, kUntyped}), std::vector(3, DType::int16));
}

TEST(Operands, NeitherANumberNorTheTruthLendsADType) {
  EXPECT_THROW(dtypes_of({kUntyped, kNumber}), Error);
  EXPECT_THROW(dtypes_of({kNumber, kUntyped}), Error);
  EXPECT_THROW(dtypes_of({kUntyped, kUntyped, array_of("float64")}), Error);
}

}  // namespace
}  // namespace gpudiff
