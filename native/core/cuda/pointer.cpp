#include "core/cuda/pointer.hpp"

#include <algorithm>
#include <array>

namespace gpudiff::cuda {
namespace {

struct Attributes {
  unsigned type = 0;
  CUcontext context = nullptr;
  int ordinal = 0;
  unsigned managed = 0;
  unsigned exportable = 0;
  unsigned mapped = 0;
  CUdeviceptr range_start = 0;
  size_t range_size = 0;
  CUmemoryPool pool = nullptr;
};

// Unlike the singular call, this one succeeds for any address; cuda-gdb prints a warning for each failure.
Attributes attributes_of(uint64_t address) {
  Attributes it;
  std::array keys{CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                  CU_POINTER_ATTRIBUTE_CONTEXT,
                  CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
                  CU_POINTER_ATTRIBUTE_IS_MANAGED,
                  CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE,
                  CU_POINTER_ATTRIBUTE_MAPPED,
                  CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
                  CU_POINTER_ATTRIBUTE_RANGE_SIZE,
                  CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE};
  std::array<void*, keys.size()> places{&it.type,        &it.context,    &it.ordinal,
                                        &it.managed,     &it.exportable, &it.mapped,
                                        &it.range_start, &it.range_size, &it.pool};
  GPUDIFF_CU(cuPointerGetAttributes, keys.size(), keys.data(), places.data(), address);
  return it;
}

Span address_range(uint64_t address) {
  CUdeviceptr base = 0;
  size_t size = 0;
  GPUDIFF_CU(cuMemGetAddressRange, &base, &size, address);
  return {base, base + size};
}

// An array in a reserved range may cross many mappings.
Span mapped_run(uint64_t address, const Span& reserved) {
  Span run = address_range(address);
  while (run.begin > reserved.begin && attributes_of(run.begin - 1).mapped)
    run.begin = address_range(run.begin - 1).begin;
  while (run.end < reserved.end && attributes_of(run.end).mapped) run.end = address_range(run.end).end;
  return run;
}

ContextPtr context_of(const Attributes& it, const CreatedContexts& created) {
  if (it.context) return std::make_shared<const Context>(it.context);
  CUdevice device = 0;
  GPUDIFF_CU(cuDeviceGet, &device, std::max(it.ordinal, 0));
  if (ContextPtr primary = active_primary_context(device)) return primary;
  const std::vector<ContextPtr> live = live_contexts(created);
  const auto on_its_gpu = std::ranges::find(live, device, &Context::device);
  if (on_its_gpu != live.end()) return *on_its_gpu;
  // It may have been given access from another GPU.
  if (!live.empty()) return live.front();
  throw Failure(
      "the memory is from a pool or a mapping, and gpudiff knows of no live context that can read it");
}

std::string kind_of(const Attributes& it) {
  if (it.managed) return "managed";
  if (it.type == CU_MEMORYTYPE_HOST) return "pinned";
  if (it.pool) return "pool";
  if (!it.context) return "vmm";
  return it.exportable ? "device" : "symbol";
}

}  // namespace

std::optional<Pointer> inspect(uint64_t address, const CreatedContexts& created) {
  const Attributes it = attributes_of(address);
  if (it.type == 0 || !it.mapped) return std::nullopt;
  Pointer pointer{
      kind_of(it), {it.range_start, it.range_start + it.range_size}, false, context_of(it, created)};
  pointer.exportable = pointer.kind == "device";
  if (pointer.kind != "pinned") {
    const Current current(pointer.context);
    pointer.allocation =
        pointer.kind == "vmm" ? mapped_run(address, pointer.allocation) : address_range(address);
  }
  return pointer;
}

bool can_gpu_write(uint64_t host_address) {
  return is_in_use() && (has_pageable_access() || attributes_of(host_address).type != 0);
}

std::vector<ContextPtr> contexts_to_wait_for(const std::vector<uint64_t>& addresses,
                                             const CreatedContexts& created) {
  std::vector<ContextPtr> contexts = live_contexts(created);
  for (uint64_t address : addresses) {
    const std::optional<Pointer> pointer = inspect(address, created);
    if (pointer &&
        std::ranges::find(contexts, pointer->context->handle(), &Context::handle) == contexts.end())
      contexts.push_back(pointer->context);
  }
  return contexts;
}

}  // namespace gpudiff::cuda
