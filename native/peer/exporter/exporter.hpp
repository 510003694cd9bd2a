// Lets another process read this one's GPU memory. The helper and every reference run the same code.
// It is used from one thread. docs/architecture.md lists the requests.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/cuda/owners.hpp"
#include "core/protocol/peers.hpp"
#include "core/wire/message.hpp"
#include "peer/exporter/waiter.hpp"

namespace gpudiff {

class Exporter {
 public:
  // Waiting during a graph capture would ruin the capture, so `capturing` is asked just before.
  explicit Exporter(std::function<bool()> capturing = [] { return false; })
      : capturing_(std::move(capturing)) {}

  // What each address is and how to reach it. With `wait_ms`, first waits that long for the
  // work queued in the addresses' own contexts and in `others`.
  protocol::Memories describe(const protocol::Describe& request,
                              const std::function<std::vector<cuda::ContextPtr>()>& others = nullptr);

  // The same of one address, for a caller that has waited itself. From any thread.
  static std::optional<protocol::MemoryInfo> describe_idle(uint64_t address);

  protocol::Staged stage(const protocol::Stage& request);

  // Each gives the reply to `message`, which carries the bytes if the window cannot be reached.
  static wire::Message read(const protocol::Read& request, const wire::Message& message);
  // For ordinary memory, which the caller vouches for.
  static wire::Message read_host(const protocol::Read& request, const wire::Message& message);

  // Frees the staging buffers whose slot starts with `prefix`.
  void unstage(const std::string& prefix);

 private:
  std::function<bool()> capturing_;
  Waiter waiter_;
  std::map<std::string, cuda::DeviceBuffer> staging_;
};

}  // namespace gpudiff
