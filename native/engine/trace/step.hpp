// What a trace knows of one launch, copy or fill.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "engine/trace/scan.hpp"
#include "engine/trace/signature.hpp"

namespace gpudiff::trace {

// A kernel, or the driver's function of a copy or a fill.
struct Function {
  uint32_t id = 0;  // From 1.
  std::string symbol;
  std::string demangled;
  std::string name;
  std::vector<std::string> variables;  // Of its module. They count as parameters from kFirstVariable on.

  // These follow from the above.
  Signature signature;
  uint64_t name_hash = 0;
  void derive();
};

constexpr uint32_t kFirstVariable = 1 << 16;

// Where the program made a call.
struct Site {
  struct Frame {
    std::string file;
    uint64_t address = 0;
  };

  uint32_t id = 0;  // From 1.
  std::string python_line;
  std::vector<Frame> frames;  // Innermost first.
};

enum class EventKind : uint8_t {
  allocation,  // Nothing has written the buffer since.
  unseen,      // The host, or a write that was not followed.
  launch,
  copy,
  fill,
  read_back,  // A copy to the host.
};

struct Event {
  EventKind kind = EventKind::allocation;
  uint64_t number = 0;  // Of the launch. For the other kinds, of the last launch before it.
  uint64_t call = 0;
  const Function* function = nullptr;
  const Site* site = nullptr;
};

// The contents of a buffer at one moment.
struct State {
  uint64_t digest = 0;
  std::array<uint32_t, kCounts> counts{};

  static State of(const Sums& sums);
  uint32_t sure_nans() const { return counts[kNans] - counts[kDoubtfulNans]; }
  // Integers may look like addresses, but then few of them point into an allocation.
  bool holds_addresses() const {
    return counts[kAddresses] > 0 && 4ULL * counts[kAddresses] >= counts[kAddressLike];
  }
};

// A buffer that a step can reach: an allocation, a block of PyTorch's allocator, or a __device__ variable.
struct Use {
  uint64_t buffer = 0;  // Its number in this process.
  uint64_t size = 0;
  State before;
  State after;
  Event origin;  // What gave it the state `before`.

  bool is_changed() const { return before.digest != after.digest; }
};

// A word of the parameters that points into such a buffer.
struct Reference {
  uint32_t parameter = 0;
  uint32_t offset = 0;  // Within the parameter.
  bool in_struct = false;
  uint32_t use = 0;
  uint64_t position = 0;  // Within the buffer.
};

// A parameter of at most 8 bytes that is no address.
struct Scalar {
  uint32_t parameter = 0;
  uint64_t bits = 0;
};

// The parameters of a copy, after its destination. Its size is its one scalar.
constexpr uint32_t kCopySource = 1;
constexpr uint32_t kCopiedBytes = 2;

enum StepFlag : uint8_t {
  kOrdered = 1,       // It was made to wait for another stream that was using one of its buffers.
  kOverlapped = 2,    // That stream did not finish, so the states cannot be trusted.
  kTakesForeign = 4,  // It takes memory that is not scanned: the host's, or another GPU's.
  kTakesSurface = 8,
};

struct Step : Event {
  std::array<uint32_t, 3> grid{};
  std::array<uint32_t, 3> block{};
  uint8_t flags = 0;
  std::vector<Use> uses;
  std::vector<Reference> references;
  std::vector<Scalar> scalars;

  // The likeliest way by which it writes that buffer.
  const Reference& reference_to(size_t use) const;
  std::optional<DType> declared_dtype(const Reference& reference) const;
  // Of a whole buffer. Empty unless all typed pointers into it agree.
  std::optional<DType> declared_dtype(size_t use) const;
  bool is_read_only(const Reference& reference) const;
  const std::string& variable_name(const Reference& reference) const {
    return function->variables.at(reference.parameter - kFirstVariable);
  }
};

}  // namespace gpudiff::trace
