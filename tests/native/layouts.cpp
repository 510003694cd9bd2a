// Random strided arrays, through packing, tiling and the whole comparison.
#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <random>

#include "core/memory/local.hpp"
#include "core/memory/tiling.hpp"
#include "engine/jobs/compare.hpp"

namespace gpudiff {
namespace {

// Its storage has no byte to spare, so ASan sees any read outside the elements.
struct Strided {
  Layout layout;
  std::vector<std::byte> storage;

  Strided(std::mt19937& random, DType dtype, const Shape& shape)
      : layout{1U << 30, dtype, shape, Strides(shape.size())} {
    std::vector<size_t> order(shape.size());
    std::iota(order.begin(), order.end(), 0);
    std::shuffle(order.begin(), order.end(), random);
    int64_t stride = size_of(dtype) * static_cast<int64_t>(1 + random() % 4 / 3);
    for (size_t axis : order) {
      layout.strides[axis] = random() % 4 == 0 ? -stride : stride;
      stride = stride * shape[axis] + (random() % 3 == 0 ? 301 : 0);
    }
    storage.resize(layout.span().size());
    layout.address += reinterpret_cast<uint64_t>(storage.data()) - layout.span().begin;
  }

  std::byte* at(uint64_t flat) const {
    return reinterpret_cast<std::byte*>(layout.address_of(unflatten(flat, layout.shape)));
  }

  Operand operand() const {
    Operand operand;
    operand.address = layout.address;
    operand.dtype = layout.dtype;
    operand.shape = layout.shape;
    operand.strides = layout.strides;
    operand.open = [](const Layout& used) { return std::make_shared<LocalMemory>(used, nullptr); };
    return operand;
  }
};

Shape random_shape(std::mt19937& random) {
  Shape shape(random() % 4);
  for (int64_t& extent : shape) extent = static_cast<int64_t>(1 + random() % (shape.size() == 1 ? 900 : 12));
  return shape;
}

TEST(Layouts, PiecesHoldEveryElementOnceAndInOrder) {
  std::mt19937 random(1);
  for (int round = 0; round < 500; ++round) {
    const Strided array(random, DType::uint32, random_shape(random));
    for (uint32_t flat = 0; flat < array.layout.count(); ++flat) memcpy(array.at(flat), &flat, sizeof flat);
    const uint64_t limit = 4 + random() % 2000;
    uint32_t next = 0;
    for_each_slab(array.layout.shape, {array.layout}, limit, [&](const Slab& slab) {
      const Packing packing = pack(slab.of(array.layout));
      EXPECT_EQ(slab.first, next);
      EXPECT_LE(packing.gather.bytes(), limit);
      std::vector<std::byte> piece(packing.gather.bytes());
      gather_here(packing.gather, piece.data(), 1 + round % 3);
      for (uint64_t flat = 0; flat < count_of(slab.shape); ++flat) {
        EXPECT_EQ(load_as<uint32_t>(&piece.at(packing.packed.address_of(unflatten(flat, slab.shape)))),
                  next++);
      }
    });
    ASSERT_EQ(next, array.layout.count());
  }
}

TEST(Layouts, PlantedMismatchesAreFoundInEveryDType) {
  std::mt19937 random(2);
  std::vector<DType> dtypes = all_dtypes();
  std::erase(dtypes, DType::float8_e8m0fnu);  // It has no zero to plant them among.
  for (int round = 0; round < 1000; ++round) {
    const Shape shape = random_shape(random);
    const DType dtype = dtypes[random() % dtypes.size()];
    const Strided actual(random, dtype, shape);
    const Strided expected(random, round % 2 ? dtype : dtypes[random() % dtypes.size()], shape);
    std::vector<Index> planted;
    for (uint64_t flat = 0; flat < count_of(shape); ++flat) {
      if (random() % (1 + round % 40) != 0) continue;
      std::fill_n(actual.at(flat), size_of(dtype), std::byte{0x41});
      planted.push_back(unflatten(flat, shape));
    }
    CompareOptions options;
    options.show = kMostShown;
    const Report report = compare(actual.operand(), expected.operand(), options);
    std::vector<Index> found(report.first.size());
    std::ranges::transform(report.first, found.begin(), &Mismatch::index);
    ASSERT_EQ(found, planted);
    ASSERT_TRUE(report_text(report, 1).starts_with(planted.empty() ? "MATCH" : "MISMATCH"));
  }
}

}  // namespace
}  // namespace gpudiff
