// What one run did to the element. It holds no more however long the run is.
#pragma once

#include <array>
#include <deque>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "inferior/blame/suspect.hpp"
#include "rewriter/description.hpp"
#include "rewriter/log.hpp"

namespace gpudiff::blame {

using Dim3 = std::array<unsigned, 3>;

// "(1,2,3)"
std::string dim3_text(const Dim3& dimensions);

// A launch, a copy or a fill, or else whatever changed the element between those.
struct Operation {
  enum class Kind { launch, copy, fill, other };

  Kind kind = Kind::other;
  uint64_t number = 0;  // Among launches, or among copies and fills.
  std::string name;     // The kernel, the driver's function, or words that say what it was.
  uint64_t call = 0;
  Dim3 grid{};
  Dim3 block{};
  std::string source;                      // The host's line that made it, once that is known.
  std::vector<uint64_t> return_addresses;  // From which the debugger finds that line.
};

struct Thread {
  Dim3 block{};
  Dim3 thread{};
  bool is_atomic = false;
  rewriter::Site site;
};

// One row of the list.
struct Writer {
  std::optional<Thread> thread;
  std::optional<Value> value;
  rewriter::Trigger trigger;    // Stops ahead of this write.
  uint64_t omitted_before = 0;  // Writes between the row above and this one.
};

struct Race {
  Thread first;
  Thread second;
  bool has_equal_values = false;
};

// One operation that wrote the element.
struct Step {
  Operation operation;
  std::vector<Writer> writers;
  Value result;
  uint64_t writes = 1;
  std::optional<Race> race;
  bool lost_variables = false;
  // Clauses about the kernel, or empty. The first says why no rewritten copy of it saw the write: "has no
  // PTX".
  std::string obstacle;
  std::string blind_spot;  // That it has further writes, which cannot be tested.
};

struct Neighbour {
  Operation launch;
  Index index;
  Thread thread;
};

// A launch that left the element unchanged, though no test would have seen it store the same value again.
struct Unseen {
  Operation launch;
  std::string obstacle;  // Empty if it was not tested because none of its arguments leads to the allocation.
  bool is_untried = false;  // Another run may see more of it.
};

class History {
 public:
  static constexpr size_t kStepsKept = 50;
  static constexpr size_t kUnseenKept = 64;
  static constexpr size_t kDistantKept = 8;

  void add(Step step);
  void add(Unseen launch);
  void add(Neighbour neighbour) { neighbour_ = std::move(neighbour); }
  // A launch that was given the allocation, and wrote nothing near the element.
  void add_distant(uint64_t launch);

  const std::deque<Step>& steps() const { return steps_; }
  uint64_t dropped_steps() const { return dropped_steps_; }
  bool has_kernel_writer() const { return has_kernel_writer_; }

  // These are of the time since the last writer.
  struct UnseenLaunches {
    uint64_t count = 0;
    std::deque<Unseen> latest;
  };
  const UnseenLaunches& obstructed() const { return obstructed_; }
  const UnseenLaunches& unrelated() const { return unrelated_; }
  const std::optional<Neighbour>& neighbour() const { return neighbour_; }
  const std::set<uint64_t>& distant_launches() const { return distant_launches_; }

  // And these of the time before it.
  uint64_t earlier_obstructed() const { return earlier_obstructed_; }
  uint64_t earlier_unrelated() const { return earlier_unrelated_; }

  // Every operation that a listing names.
  std::vector<Operation*> operations();

 private:
  std::deque<Step> steps_;
  uint64_t dropped_steps_ = 0;
  bool has_kernel_writer_ = false;
  UnseenLaunches obstructed_;
  UnseenLaunches unrelated_;
  uint64_t earlier_obstructed_ = 0;
  uint64_t earlier_unrelated_ = 0;
  std::optional<Neighbour> neighbour_;
  std::set<uint64_t> distant_launches_;
};

}  // namespace gpudiff::blame
