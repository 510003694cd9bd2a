#include <gtest/gtest.h>

#include "engine/jobs/compare.hpp"

namespace gpudiff {
namespace {

// Zeros, which come in pieces.
class SlowMemory : public Memory {
 public:
  SlowMemory(const Layout& used, uint64_t& moved) : Memory(used), moved_(moved) {}
  std::string route() const override { return "debugger"; }
  bool is_slow() const override { return true; }

 private:
  void copy(const Gather& source, Window& window) override {
    memset(window.data(), 0, source.bytes());
    moved_ += source.bytes();
  }

  uint64_t& moved_;
};

TEST(Findings, ASlowRouteIsReadOnlyOnce) {
  constexpr int64_t kCount = 5000;
  uint64_t moved = 0;
  Operand zeros;
  zeros.dtype = DType::float32;
  zeros.shape = {kCount};
  zeros.strides = {1 << 16};
  zeros.open = [&](const Layout& used) { return std::make_shared<SlowMemory>(used, moved); };
  Operand half;
  half.number = real_number(0.5);

  const Report report = compare(zeros, half, {});
  EXPECT_EQ(report.mismatches, kCount);
  EXPECT_EQ(moved, kCount * sizeof(float));
  ASSERT_EQ(report.warnings.size(), 1);
  EXPECT_TRUE(report.warnings[0].starts_with("some findings were not looked for"));
}

}  // namespace
}  // namespace gpudiff
