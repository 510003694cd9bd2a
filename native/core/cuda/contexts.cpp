#include "core/cuda/contexts.hpp"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <atomic>
#include <cstring>

namespace gpudiff::cuda {
namespace {

std::atomic<bool> may_create_contexts = true;

// A dlopen that fails would search the disk, and leave a message for the program's dlerror().
bool is_driver_loaded() {
  const auto is_driver = [](dl_phdr_info* library, size_t, void*) {
    return static_cast<int>(strstr(library->dlpi_name, "/libcuda.so") != nullptr);
  };
  return dl_iterate_phdr(is_driver, nullptr) != 0;
}

// driver() would call cuInit, after which the process's forked children cannot use CUDA.
CUresult get_current_context(CUcontext* context) {
  static std::atomic<void*> function;
  if (!function) {
    void* library = is_driver_loaded() ? dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD) : nullptr;
    if (!library) return CUDA_ERROR_NOT_INITIALIZED;
    function = dlsym(library, "cuCtxGetCurrent");
  }
  return function ? reinterpret_cast<decltype(&cuCtxGetCurrent)>(function.load())(context)
                  : CUDA_ERROR_NOT_FOUND;
}

bool is_current_context_alive() {
  CUdevice device = 0;
  return driver().cuCtxGetDevice(&device) == CUDA_SUCCESS;
}

}  // namespace

bool is_in_use() {
  CUcontext ignored = nullptr;
  return get_current_context(&ignored) == CUDA_SUCCESS;
}

CUcontext current_context() {
  CUcontext context = nullptr;
  return get_current_context(&context) == CUDA_SUCCESS ? context : nullptr;
}

ContextPtr active_primary_context(CUdevice device) {
  unsigned flags = 0;
  int active = 0;
  GPUDIFF_CU(cuDevicePrimaryCtxGetState, device, &flags, &active);
  return active ? primary_context(device) : nullptr;
}

std::vector<ContextPtr> live_contexts(const CreatedContexts& created) {
  std::vector<ContextPtr> contexts;
  for (CUdevice device : devices()) {
    if (ContextPtr primary = active_primary_context(device)) contexts.push_back(std::move(primary));
  }
  for (CUcontext handle : created) contexts.push_back(std::make_shared<const Context>(handle));

  CUcontext current = current_context();
  const bool is_listed = !current || std::ranges::find(contexts, current, &Context::handle) != contexts.end();
  // A context stays current after its end, as after cudaDeviceReset.
  if (!is_listed && is_current_context_alive()) contexts.push_back(std::make_shared<const Context>(current));
  return contexts;
}

bool has_pageable_access() {
  static const bool has_it = std::ranges::any_of(devices(), [](CUdevice device) {
    int value = 0;
    GPUDIFF_CU(cuDeviceGetAttribute, &value, CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS, device);
    return value != 0;
  });
  return has_it;
}

void forbid_new_contexts() { may_create_contexts = false; }

ContextPtr context_on_gpu(const std::string& uuid) {
  if (may_create_contexts) return primary_context(device_with(uuid));
  ContextPtr context = is_in_use() ? active_primary_context(device_with(uuid)) : nullptr;
  if (!context)
    throw Failure("this program has no primary context on that GPU, and gpudiff does not make one");
  return context;
}

}  // namespace gpudiff::cuda
