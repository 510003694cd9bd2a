// Finds, for each step of one run, the step of a good run that stands for it.
//
// Steps are matched by what they read and wrote rather than by their place, so that kernels may be added,
// removed or renamed, and threads may take turns in another order. Only a window of the good run is held.
#pragma once

#include <deque>
#include <functional>
#include <unordered_set>
#include <vector>

#include "engine/trace/step.hpp"

namespace gpudiff::trace {

// The digests that were added lately, in bounded memory.
class RecentDigests {
 public:
  void add(uint64_t digest);
  bool contains(uint64_t digest) const { return newer_.contains(digest) || older_.contains(digest); }

 private:
  std::unordered_set<uint64_t> newer_;
  std::unordered_set<uint64_t> older_;
};

// Indices of two uses that stand for the same buffer.
struct BufferPair {
  size_t mine;
  size_t good;
};

std::vector<BufferPair> pair_buffers(const Step& mine, const Step& good);

class Matcher {
 public:
  struct Match {
    const Step* good = nullptr;  // Null if there is none. Valid until the next find().
    uint64_t place = 0;          // Among the good run's steps.
    bool has_same_results = false;
    bool has_same_inputs = false;
  };

  // `on_unmatched` gets the steps of the good run that leave the window without a partner.
  Matcher(std::function<std::optional<Step>()> read_good, std::function<void(const Step&)> on_unmatched);

  Match find(const Step& mine);
  // A step that is taken for now may yet be taken for good by another, which has a better claim.
  void take(const Match& match, bool is_for_good);
  // Gives all that is left to `on_unmatched`.
  void finish();

  bool has_good_run_seen(uint64_t digest) const { return seen_.contains(digest); }

 private:
  enum class Claim : uint8_t { none, for_now, for_good };
  struct Keys {
    uint64_t name;
    uint64_t inputs;
    uint64_t results;
    bool is_launch;
  };
  struct Entry {
    Keys keys;
    Claim claim;
    Step step;
  };

  static Keys keys_of(const Step& step);
  void slide();
  void drop_first();
  template <class Test>
  Entry* search(size_t ahead, size_t behind, const Test& test);

  std::function<std::optional<Step>()> read_good_;
  std::function<void(const Step&)> on_unmatched_;
  std::deque<Entry> window_;
  uint64_t first_place_ = 0;
  uint64_t cursor_ = 0;  // The place after the last step that was taken.
  uint64_t found_place_ = 0;
  std::unordered_set<uint64_t> names_;
  RecentDigests seen_;
};

}  // namespace gpudiff::trace
