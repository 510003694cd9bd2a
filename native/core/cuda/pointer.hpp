// What the driver knows of an address in this process.
#pragma once

#include <optional>
#include <string>

#include "core/cuda/owners.hpp"

namespace gpudiff::cuda {

struct Pointer {
  std::string kind;  // "device", "pool", "vmm", "managed", "pinned" or "symbol"
  Span allocation;
  bool exportable = false;
  ContextPtr context;  // One that can reach it. No context needs to be current.
};

// Empty for ordinary host memory and for unmapped addresses.
std::optional<Pointer> inspect(uint64_t address);

// The primary contexts that this process already uses. None is created.
std::vector<ContextPtr> active_contexts();

}  // namespace gpudiff::cuda
