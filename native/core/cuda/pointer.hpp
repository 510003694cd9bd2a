// What the driver knows of an address in this process.
#pragma once

#include <optional>
#include <string>

#include "core/cuda/contexts.hpp"

namespace gpudiff::cuda {

struct Pointer {
  std::string kind;  // "device", "pool", "vmm", "managed", "pinned" or "symbol"
  Span allocation;
  bool exportable = false;
  ContextPtr context;  // One that can reach it. No context needs to be current.
};

// Empty for ordinary host memory and for unmapped addresses. Memory from a pool or a mapping belongs to no
// context, so one of live_contexts() is chosen for it.
std::optional<Pointer> inspect(uint64_t address, const CreatedContexts& created = {});

// Whether queued GPU work might write this host memory: it is pinned, or any memory will do here.
bool can_gpu_write(uint64_t host_address);

// The context of each address, and every other live one: work in any of them may be writing there.
std::vector<ContextPtr> contexts_to_wait_for(const std::vector<uint64_t>& addresses,
                                             const CreatedContexts& created = {});

}  // namespace gpudiff::cuda
