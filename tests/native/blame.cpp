// What gpu-blame makes of the log that an instrumented launch leaves.
#include <gtest/gtest.h>

#include <cstring>

#include "core/base/json.hpp"
#include "inferior/blame/listing.hpp"
#include "inferior/blame/plan.hpp"
#include "inferior/blame/summary.hpp"

namespace gpudiff::blame {
namespace {

using rewriter::Log;
using rewriter::WriterId;

Value bytes_of(float value) { return {reinterpret_cast<const char*>(&value), sizeof value}; }

class Blame : public testing::Test {
 protected:
  Blame() {
    log_.begin = 4096;
    log_.end = 4100;
    sites_[0].source = "a.cu:5";
  }

  // As the device does.
  void write(uint64_t block, uint64_t thread, float value, bool is_atomic = false) {
    rewriter::Record& record = log_.count < Log::kRecords ? log_.records[log_.count] : log_.overflow;
    record = {WriterId::of(0, is_atomic, block, thread), log_.begin, sizeof value, !is_atomic};
    memcpy(record.value, &value, sizeof value);
    ++log_.count;
    log_.lowest_thread = std::min(log_.lowest_thread, WriterId::of(0, false, block, thread).bits);
    log_.highest_thread = std::max(log_.highest_thread, WriterId::of(0, false, block, thread).bits);
  }

  Json listing(float result) {
    if (log_.count > 0) history_.add(summarise(launch_, log_, sites_, bytes_of(result)));
    return make_listing(suspect_, history_, {bytes_of(result), false, {}});
  }

  static bool says(const Json& listing, const std::string& words) {
    return listing["text"].get<std::string>().find(words) != std::string::npos;
  }

  // Element [2, 3] of a matrix of 8 x 16.
  Suspect suspect_{"y", "", DType::float32, {2, 3}, {8, 16}, {64, 4}, bytes_of(1), 1, 512, 140};
  Operation launch_{Operation::Kind::launch, 7, "scale", 2, {4, 3, 2}, {8, 4, 2}, "a.cu:20", {}};
  Log log_;
  Sites sites_;
  History history_;
};

TEST_F(Blame, NamesTheThreadInThreeDimensions) {
  write(1 + 4 * (2 + 3 * 1), 5 + 8 * (3 + 4 * 1), 1);
  const Json writer = listing(1)["json"]["writers"][0];
  EXPECT_EQ(writer["block"], Json({1, 2, 1}));
  EXPECT_EQ(writer["thread"], Json({5, 3, 1}));
  EXPECT_EQ(writer["source"], "a.cu:5");
}

TEST_F(Blame, TwoStoringThreadsAreARaceAndTheSurvivorComesLast) {
  write(0, 1, 1);
  write(1, 2, 5);
  const Json found = listing(1);
  EXPECT_TRUE(says(found, "Likely a race"));
  EXPECT_EQ(found["json"]["writers"][1]["thread"], Json({1, 0, 0}));
}

TEST_F(Blame, AMillionAtomicsAreSummedUpAndNoRace) {
  for (uint64_t i = 0; i < 1'000'000; ++i) write(i % 24, i % 64, 1, true);
  const Json found = listing(1);
  EXPECT_TRUE(says(found, "999,996 more writes"));
  EXPECT_FALSE(says(found, "race"));
  EXPECT_EQ(found["json"]["writers"].size(), 4);
}

TEST_F(Blame, AStoreAmongAtomicsIsARace) {
  write(0, 0, 0);
  write(1, 0, 1, true);
  EXPECT_EQ(listing(1)["json"]["races"], Json({7}));
}

TEST_F(Blame, ARaceIsFoundPastTheRecords) {
  for (uint64_t i = 0; i < 2 * Log::kRecords; ++i) write(0, 0, 1);
  write(3, 2, 5);
  write(0, 0, 1);
  EXPECT_TRUE(says(listing(1), "block (0,0,0) thread (0,0,0) and block (3,0,0) thread (2,0,0)"));
}

TEST_F(Blame, MemoryThatTheHostCanWriteIsNeverCalledUnwritten) {
  const Json found = make_listing(suspect_, history_, {bytes_of(1), false, {}, false, true});
  EXPECT_TRUE(found["json"]["writers"].is_null());
  EXPECT_TRUE(says(found, "No launch, copy or fill has written y[2, 3]"));
}

TEST_F(Blame, TheStopInALoopIsAtItsLastWrite) {
  for (int i = 1; i <= 200; ++i) write(0, 0, static_cast<float>(i));
  const Json found = listing(200);
  EXPECT_EQ(found["stops"].back()["trigger"][2], 199);
  EXPECT_EQ(found["json"]["reproduced"], false);
}

TEST_F(Blame, TheNearestNeighbourIsNearestInTheMatrixAndNotInMemory) {
  std::vector<WriterId> map(suspect_.window().size() / 4);
  map[2 * 16 + 7] = WriterId::of(0, false, 0, 1);
  map[3 * 16 + 3] = WriterId::of(0, false, 0, 2);
  history_.add(nearest_neighbour(launch_, map, sites_, suspect_).value());
  const Json found = listing(1);
  EXPECT_EQ(found["json"]["writers"], Json::array());
  EXPECT_TRUE(says(found, "is y[3, 3], by block (0,0,0) thread (2,0,0) at a.cu:5"));
  EXPECT_TRUE(says(found, "a grid of (4,3,2)"));
}

TEST_F(Blame, AKernelWithoutPtxIsTriedUnderTheSanitizerOnce) {
  history_.add(Unseen{launch_, "has no PTX", true});
  EXPECT_TRUE(listing(1)["json"]["writers"].is_null());
  const Plan next = next_plan({}, history_).value();
  EXPECT_EQ(next.sanitized, std::set<uint64_t>{7});
  EXPECT_FALSE(next_plan(next, history_));
}

}  // namespace
}  // namespace gpudiff::blame
