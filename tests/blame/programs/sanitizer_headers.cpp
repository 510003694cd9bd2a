// Compiles only if our own declarations of the Sanitizer API agree with NVIDIA's.
#include <sanitizer_callbacks.h>
#include <sanitizer_patching.h>

#include "inferior/blame/sanitizer_api.hpp"

using namespace gpudiff::blame::sanitizer_api;

static_assert(kResourceDomain == SANITIZER_CB_DOMAIN_RESOURCE && kLaunchDomain == SANITIZER_CB_DOMAIN_LAUNCH);
static_assert(kModuleLoaded == SANITIZER_CBID_RESOURCE_MODULE_LOADED);
static_assert(kModuleUnloading == SANITIZER_CBID_RESOURCE_MODULE_UNLOAD_STARTING);
static_assert(kLaunchBegin == SANITIZER_CBID_LAUNCH_BEGIN);
static_assert(kGlobalMemoryAccess == SANITIZER_INSTRUCTION_GLOBAL_MEMORY_ACCESS);
static_assert(kBulkCopyToGlobal == SANITIZER_INSTRUCTION_BULK_COPY_SHARED_TO_GLOBAL);
static_assert(kBulkReductionToGlobal == SANITIZER_INSTRUCTION_BULK_REDUCTION_SHARED_TO_GLOBAL);
static_assert(SANITIZER_MEMORY_DEVICE_FLAG_READ == 1 && SANITIZER_MEMORY_DEVICE_FLAG_WRITE == 2);

static_assert(offsetof(ModuleData, module) == offsetof(Sanitizer_ResourceModuleData, module));
static_assert(offsetof(ModuleData, cubin_size) == offsetof(Sanitizer_ResourceModuleData, cubinSize));
static_assert(offsetof(ModuleData, cubin) == offsetof(Sanitizer_ResourceModuleData, pCubin));
static_assert(offsetof(LaunchData, context) == offsetof(Sanitizer_LaunchData, context));
static_assert(offsetof(LaunchData, stream_handle) == offsetof(Sanitizer_LaunchData, hStream));
static_assert(offsetof(LaunchData, module) == offsetof(Sanitizer_LaunchData, module));
static_assert(offsetof(LaunchData, function) == offsetof(Sanitizer_LaunchData, function));
static_assert(offsetof(LaunchData, launch_handle) == offsetof(Sanitizer_LaunchData, hLaunch));

template <class Result, class... Theirs, class... Ours>
constexpr bool has_same_sizes(Result (*)(Theirs...), int (*)(Ours...)) {
  return sizeof(Result) == sizeof(int) && ((sizeof(Theirs) == sizeof(Ours)) && ...);
}
#define X(name, ...) static_assert(has_same_sizes(decltype(&::name){}, decltype(Functions::name){}));
GPUDIFF_SANITIZER_FUNCTIONS(X)
