// What an instrumented kernel records on the device. logger.cpp takes its offsets from these structs.
#pragma once

#include <cstddef>
#include <cstdint>

namespace gpudiff::rewriter {

// One thread at one write instruction, in a single word so that concurrent stores cannot tear it.
struct WriterId {
  static constexpr int kThreadBits = 10;
  static constexpr int kBlockBits = 34;
  static constexpr int kAtomicShift = kThreadBits + kBlockBits;
  static constexpr int kSiteShift = kAtomicShift + 1;
  static constexpr uint64_t kMaxBlocks = uint64_t{1} << kBlockBits;
  static constexpr uint64_t kMaxSites = uint64_t{1} << (64 - kSiteShift);
  // The bits that say which thread of the grid it is.
  static constexpr uint64_t kThreadMask = (uint64_t{1} << kAtomicShift) - 1;
  static constexpr uint64_t kNobody = ~uint64_t{0};

  uint64_t bits = kNobody;

  // Blocks and threads are counted with x fastest.
  static constexpr WriterId of(uint64_t site, bool is_atomic, uint64_t block, uint64_t thread) {
    return {site << kSiteShift | uint64_t{is_atomic} << kAtomicShift | block << kThreadBits | thread};
  }
  constexpr uint64_t site() const { return bits >> kSiteShift; }
  constexpr bool is_atomic() const { return (bits >> kAtomicShift & 1) != 0; }
  constexpr uint64_t block() const { return (bits & kThreadMask) >> kThreadBits; }
  constexpr uint64_t thread() const { return bits % (1 << kThreadBits); }
  constexpr bool is_same_thread(WriterId other) const { return ((bits ^ other.bits) & kThreadMask) == 0; }
  bool operator==(const WriterId&) const = default;
};

struct alignas(32) Record {
  WriterId writer;
  uint64_t address = 0;
  uint64_t width = 0;
  uint64_t has_value = 0;  // Only plain stores keep theirs.
  std::byte value[32] = {};
};

// Which write to stop ahead of: the one after `skipped` others whose WriterId, under `mask`, is `writer`.
struct Trigger {
  uint64_t writer = WriterId::kNobody;
  uint64_t mask = WriterId::kNobody;
  uint64_t skipped = 0;
};

struct Log {
  static constexpr uint64_t kRecords = 64;

  // Set by the host. The element's writes are logged one by one. The window around it has a map of one
  // WriterId for each 2^map_shift bytes, which keeps one writer of each neighbour.
  uint64_t begin = 0;
  uint64_t end = 0;
  uint64_t window_begin = 0;
  uint64_t window_end = 0;
  uint64_t map = 0;
  uint64_t map_shift = 0;
  Trigger trigger;

  // Set by the device.
  uint64_t is_map_used = 0;
  uint64_t trigger_matches = 0;
  uint64_t count = 0;
  uint64_t lowest_thread = WriterId::kNobody;
  uint64_t highest_thread = 0;
  Record records[kRecords];  // The first writes. Those of one thread are in order.
  Record overflow;           // All later ones overwrite this. Only its `writer` is whole: one of the last.
};

// A rewritten module's constant, which the test ahead of each write reads: the window, and the Log's address.
struct Watch {
  uint64_t begin;
  uint64_t size;
  uint64_t log;
};
constexpr char kWatchSymbol[] = "__gpudiff_watch";
// Another constant: the addresses of the original module's variables, in the order of Description::globals.
constexpr char kGlobalsSymbol[] = "__gpudiff_globals";

// Under the Sanitizer API a write is known only by its address in the code. An instruction has 16 bytes.
constexpr int kInstructionShift = 4;
constexpr uint64_t site_at(uint64_t pc) { return (pc >> kInstructionShift) % WriterId::kMaxSites; }
constexpr char kAccessPatch[] = "gpudiff_on_access";
constexpr char kBulkCopyPatch[] = "gpudiff_on_bulk_copy";
constexpr char kBulkReductionPatch[] = "gpudiff_on_bulk_reduction";

}  // namespace gpudiff::rewriter
