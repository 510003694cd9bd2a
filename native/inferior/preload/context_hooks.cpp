// Hooks of the functions that start the driver, and that make and end contexts.
#include "inferior/preload/allocations.hpp"
#include "inferior/preload/hook.hpp"
#include "inferior/preload/start.hpp"

// The plain names of these are symbols too, with the older behaviour.
#undef cuDevicePrimaryCtxRelease
#undef cuDevicePrimaryCtxReset

namespace gpudiff::preload {
namespace {

CUresult on_init(Real<unsigned> real, unsigned flags) {
  const CUresult result = real(flags);
  if (result == CUDA_SUCCESS) start_helper(true);
  return result;
}

CUresult on_destroy_context(decltype(&cuCtxDestroy) real, CUcontext context) {
  const CUresult result = real(context);
  if (result == CUDA_SUCCESS) forget_context(context);
  return result;
}

bool is_active(CUdevice device) {
  unsigned flags = 0;
  int active = 0;
  return GPUDIFF_DRIVER_CALL(cuDevicePrimaryCtxGetState, device, &flags, &active) && active;
}

// A reset always ends the primary context, and so does the last release.
template <bool kAlways>
CUresult on_leave_primary(Real<CUdevice> real, CUdevice device) {
  CUcontext primary = nullptr;
  if (is_active(device) && GPUDIFF_DRIVER_CALL(cuDevicePrimaryCtxRetain, &primary, device)) {
    GPUDIFF_DRIVER_CALL(cuDevicePrimaryCtxRelease_v2, device);
  }
  const CUresult result = real(device);
  if (result == CUDA_SUCCESS && (kAlways || !is_active(device))) forget_context(primary);
  return result;
}

#define HOOKS(X)                                                                                     \
  X(cuInit, "cuInit", 2000, on_init, unsigned)                                                       \
  X(cuCtxDestroy_v2, "cuCtxDestroy", 4000, on_destroy_context, CUcontext)                            \
  X(cuDevicePrimaryCtxReset, "cuDevicePrimaryCtxReset", 7000, on_leave_primary<true>, CUdevice)      \
  X(cuDevicePrimaryCtxReset_v2, "cuDevicePrimaryCtxReset", 11000, on_leave_primary<true>, CUdevice)  \
  X(cuDevicePrimaryCtxRelease, "cuDevicePrimaryCtxRelease", 7000, on_leave_primary<false>, CUdevice) \
  X(cuDevicePrimaryCtxRelease_v2, "cuDevicePrimaryCtxRelease", 11000, on_leave_primary<false>, CUdevice)
GPUDIFF_DEFINE_HOOKS(HOOKS);

}  // namespace
}  // namespace gpudiff::preload
