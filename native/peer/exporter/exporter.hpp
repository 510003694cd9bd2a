// Lets another process read this one's GPU memory. The helper and every reference run the same code.
// It is used from one thread. docs/architecture.md lists the requests.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/cuda/owners.hpp"
#include "core/wire/message.hpp"
#include "peer/exporter/waiter.hpp"

namespace gpudiff {

class Exporter {
 public:
  // Waiting during a graph capture would ruin the capture, so `capturing` is asked just before.
  explicit Exporter(std::function<bool()> capturing = [] { return false; })
      : capturing_(std::move(capturing)) {}

  // What each address is and how to reach it. If the request has "wait_ms", first waits that long for the
  // work queued in the addresses' own contexts and in `others`.
  Json describe(const std::vector<uint64_t>& addresses, const Json& request,
                const std::function<std::vector<cuda::ContextPtr>()>& others = nullptr);

  // The same of one address, for a caller that has waited itself. From any thread.
  static Json describe_idle(uint64_t address);

  // Serves "stage", "unstage", "read" and "status".
  wire::Message serve(const wire::Message& request);

  // Serves "read" for ordinary memory, which the caller vouches for.
  static wire::Message read_host(const wire::Message& request);

  // Frees the staging buffers whose slot starts with `prefix`.
  void unstage(const std::string& prefix);

 private:
  Json stage(const Json& request);

  std::function<bool()> capturing_;
  Waiter waiter_;
  std::map<std::string, cuda::DeviceBuffer> staging_;
};

}  // namespace gpudiff
