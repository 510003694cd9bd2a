// Lets another process read this one's GPU memory. The helper and every reference run the same code.
// It is used from one thread. docs/architecture.md lists the requests.
#pragma once

#include <atomic>
#include <map>
#include <string>
#include <vector>

#include "core/cuda/contexts.hpp"
#include "core/protocol/peers.hpp"
#include "core/wire/message.hpp"
#include "peer/exporter/waiter.hpp"

namespace gpudiff {

class Exporter {
 public:
  // What the driver cannot tell of the process. Both are asked on any thread, just before they matter.
  struct Process {
    // Waiting during a graph capture would ruin the capture.
    std::function<bool()> is_capturing = [] { return false; };
    std::function<cuda::CreatedContexts()> created_contexts = [] { return cuda::CreatedContexts(); };
  };

  explicit Exporter(Process process) : process_(std::move(process)) {}

  // What each address is and how to reach it. With `wait_ms`, first waits that long for the work queued in
  // every live context.
  protocol::Memories describe(const protocol::Describe& request);

  // The same of one address, for a caller that has waited itself. From any thread.
  static std::optional<protocol::MemoryInfo> describe_idle(uint64_t address);

  protocol::Staged stage(const protocol::Stage& request);

  // Each gives the reply to `message`, which carries the bytes if the window cannot be reached.
  wire::Message read(const protocol::Read& request, const wire::Message& message) const;
  // For ordinary memory, which the caller vouches for.
  static wire::Message read_host(const protocol::Read& request, const wire::Message& message);

  // Frees the staging buffers whose slot starts with `prefix`.
  void unstage(const std::string& prefix);

 private:
  Process process_;
  // Set while a wait, perhaps one that was left behind, has got as far as the GPU.
  std::shared_ptr<std::atomic<bool>> is_synchronising_ = std::make_shared<std::atomic<bool>>();
  Waiter waiter_;
  std::map<std::string, cuda::DeviceBuffer> staging_;
};

}  // namespace gpudiff
