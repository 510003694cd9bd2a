// The CUDA driver's functions, loaded at run time so that everything else works without one.
#pragma once

#include <cuda.h>

#include <string>

#include "core/base/error.hpp"

#define GPUDIFF_DRIVER_FUNCTIONS(X)              \
  X(cuCtxGetDevice)                              \
  X(cuCtxPopCurrent)                             \
  X(cuCtxPushCurrent)                            \
  X(cuCtxSynchronize)                            \
  X(cuDeviceGet)                                 \
  X(cuDeviceGetAttribute)                        \
  X(cuDeviceGetCount)                            \
  X(cuDeviceGetName)                             \
  X(cuDeviceGetUuid_v2)                          \
  X(cuDevicePrimaryCtxGetState)                  \
  X(cuDevicePrimaryCtxRelease)                   \
  X(cuDevicePrimaryCtxRetain)                    \
  X(cuGetErrorName)                              \
  X(cuInit)                                      \
  X(cuIpcCloseMemHandle)                         \
  X(cuIpcGetMemHandle)                           \
  X(cuIpcOpenMemHandle)                          \
  X(cuLaunchKernel)                              \
  X(cuMemAlloc)                                  \
  X(cuMemFree)                                   \
  X(cuMemGetAddressRange)                        \
  X(cuMemHostRegister)                           \
  X(cuMemHostUnregister)                         \
  X(cuMemcpy2DAsync)                             \
  X(cuMemcpyAsync)                               \
  X(cuMemsetD8Async)                             \
  X(cuModuleGetFunction)                         \
  X(cuModuleLoadData)                            \
  X(cuModuleUnload)                              \
  X(cuOccupancyMaxActiveBlocksPerMultiprocessor) \
  X(cuPointerGetAttributes)                      \
  X(cuStreamCreate)                              \
  X(cuStreamDestroy)                             \
  X(cuStreamSynchronize)                         \
  X(cuThreadExchangeStreamCaptureMode)

// Calls a driver function, and throws cuda::Failure unless it succeeds.
#define GPUDIFF_CU(function, ...) \
  ::gpudiff::cuda::check(::gpudiff::cuda::driver().function(__VA_ARGS__), #function)

namespace gpudiff::cuda {

class Failure : public Error {
 public:
  using Error::Error;
};

struct Driver {
#define X(function) decltype(&::function) function;  // NOLINT(bugprone-macro-parentheses)
  GPUDIFF_DRIVER_FUNCTIONS(X)
#undef X
};

// Loads and initialises the driver on first use. Throws Failure, with the reason, where there is none.
const Driver& driver();

void check(CUresult result, const char* function);

}  // namespace gpudiff::cuda
