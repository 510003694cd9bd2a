// The part of NVIDIA's Sanitizer API that gpu-blame calls. It is an optional package, so the build cannot
// rely on its headers. A test holds these declarations against them where it is installed.
#pragma once

#include <cuda.h>

#include <cstddef>
#include <cstdint>

namespace gpudiff::blame::sanitizer_api {

constexpr int kResourceDomain = 3;
constexpr int kLaunchDomain = 5;
constexpr uint32_t kModuleLoaded = 9;
constexpr uint32_t kModuleUnloading = 10;
constexpr uint32_t kLaunchBegin = 1;

constexpr int kGlobalMemoryAccess = 3;
constexpr int kBulkCopyToGlobal = 35;
constexpr int kBulkReductionToGlobal = 37;

// The leading fields of Sanitizer_ResourceModuleData and Sanitizer_LaunchData.
struct ModuleData {
  CUcontext context;
  CUmodule module;
  size_t cubin_size;
  const char* cubin;
};

struct LaunchData {
  CUcontext context;
  CUstream stream;
  void* stream_handle;
  CUmodule module;
  CUfunction function;
  const char* function_name;
  uint32_t dimensions[9];
  uint64_t grid_id;
  void* launch_handle;
};

using Callback = void (*)(void* user_data, int domain, uint32_t id, const void* data);

// X(name, parameters...). Each returns 0 on success.
#define GPUDIFF_SANITIZER_FUNCTIONS(X)                                     \
  X(sanitizerSubscribe, void**, Callback, void*)                           \
  X(sanitizerEnableCallback, uint32_t, void*, int, uint32_t)               \
  X(sanitizerAddPatchesFromFile, const char*, CUcontext)                   \
  X(sanitizerPatchInstructions, int, CUmodule, const char*)                \
  X(sanitizerPatchModule, CUmodule)                                        \
  X(sanitizerUnpatchModule, CUmodule)                                      \
  X(sanitizerSetLaunchCallbackData, void*, CUfunction, void*, const void*) \
  X(sanitizerGetFunctionPcAndSize, CUmodule, const char*, uint64_t*, uint64_t*)

struct Functions {
#define X(name, ...) int (*name)(__VA_ARGS__);  // NOLINT(bugprone-macro-parentheses)
  GPUDIFF_SANITIZER_FUNCTIONS(X)
#undef X
};

}  // namespace gpudiff::blame::sanitizer_api
