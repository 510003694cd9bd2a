// A step that has finished while the program's thread waits, so that its data can be read and replaced.
#pragma once

#include "core/base/json.hpp"
#include "engine/trace/output.hpp"
#include "inferior/trace/recorder.hpp"

namespace gpudiff::trace {

// Copies of buffers, in GPU memory that is kept from one step to the next.
class Snapshot {
 public:
  Snapshot() = default;
  Snapshot(const Snapshot&) = delete;
  Snapshot& operator=(const Snapshot&) = delete;
  ~Snapshot() { release(); }

  // Of the work's buffers that are wanted. False if there is no room.
  bool take(const Work& work, const std::vector<bool>& wanted);
  bool has(size_t use) const { return use < copies_.size() && copies_[use] != 0; }
  void restore(const Work& work, size_t use) const;
  std::vector<std::byte> read(const Work& work, size_t use) const;
  void clear() { copies_.clear(); }
  // Gives the memory back if the program may need it.
  void release_if_scarce();

 private:
  void release();

  CUdeviceptr memory_ = 0;
  uint64_t capacity_ = 0;
  std::vector<uint64_t> copies_;
};

struct Inspection {
  Work& work;
  const launches::Launch* launch;  // Null for a copy or a fill, as are its facts.
  const KernelFacts* facts;
  const Snapshot& before;
  const Recorder& recorder;

  const Step& step() const { return work.step; }
  std::vector<std::byte> read(size_t use) const;
  void replace(size_t use, Bytes bytes) const;
  // The states of all its buffers now. Empty if the GPU does not get there.
  std::optional<std::vector<State>> scan() const;
  // Queues the launch again, with that byte in its shared memory.
  void launch_again(uint8_t shared_fill, bool is_disturbed) const;
  InputScale input_scale(DType dtype) const;
};

bool uses_shared_memory(const launches::Launch& launch, const KernelFacts& facts);

// Writes arrays to files, from which the report is made once the program has ended.
class EvidenceFolder {
 public:
  explicit EvidenceFolder(std::string prefix) : prefix_(std::move(prefix)) {}

  std::string save(Bytes bytes);
  Json save(Bytes actual, const OutputComparison& comparison);

 private:
  std::string prefix_;
  uint64_t files_ = 0;
};

}  // namespace gpudiff::trace
