// Small device arrays reach the other side through one buffer that stays mapped.
//
// Opening an IPC handle takes longer than all the rest of a check. A mapping of the user's own memory cannot
// be kept: between checks it may be freed, which is undefined while it is mapped, and its address reused.
// This buffer is ours and is never freed, and a copy on the device takes microseconds.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "base/json.hpp"
#include "operand/operand.hpp"

namespace gpudiff::lockstep {

// In the reference.
class CopyWriter {
 public:
  void clear() { used_ = 0; }
  // Copies `span`, which holds the described array, and describes the copy. Null if it has to be looked up.
  Json add(const Json& description, const Span& span);

 private:
  struct Buffer {
    explicit Buffer(const cuda::ContextPtr& context);

    cuda::DeviceBuffer memory;
    cuda::Stream stream;
    std::string handle;
    std::string gpu;
  };

  Buffer* buffer_ = nullptr;  // Never destroyed.
  uint64_t used_ = 0;
  bool failed_ = false;
};

// In the program.
class CopyReader {
 public:
  bool works() const { return !failed_; }
  // Takes what CopyWriter::add() gave. Empty if the buffer cannot be mapped here.
  std::optional<Operand> open(const Json& copy);

 private:
  std::string handle_;
  cuda::ContextPtr context_;
  std::shared_ptr<const cuda::Mapping> mapping_;
  bool failed_ = false;
};

}  // namespace gpudiff::lockstep
