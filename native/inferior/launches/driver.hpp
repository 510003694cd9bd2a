// Any function of the driver, looked up on first use, past our own hooks.
#pragma once

#include <atomic>

#include "core/cuda/driver.hpp"

// Gives the CUresult, which is CUDA_ERROR_NOT_SUPPORTED if the driver lacks the function. The name is
// macro-expanded first, so the versioned symbol is found. cuda-gdb prints a warning for each call that fails.
#define GPUDIFF_TRY(function, ...) GPUDIFF_TRY_AS(decltype(&function), GPUDIFF_NAME_OF(function), __VA_ARGS__)
#define GPUDIFF_NAME_OF(function) #function

// For a function that the oldest cuda.h that we build with does not declare.
#define GPUDIFF_TRY_AS(Type, symbol, ...)                                                        \
  [&] {                                                                                          \
    static std::atomic<void*> found;                                                             \
    if (!found) found = ::gpudiff::launches::driver_function(symbol);                            \
    return found ? reinterpret_cast<Type>(found.load())(__VA_ARGS__) : CUDA_ERROR_NOT_SUPPORTED; \
  }()

// Throws cuda::Failure unless it succeeds.
#define GPUDIFF_CALL(function, ...) \
  ::gpudiff::launches::require(GPUDIFF_TRY(function __VA_OPT__(, ) __VA_ARGS__), #function)

namespace gpudiff::launches {

// Null if the driver lacks it.
void* driver_function(const char* symbol);

void require(CUresult result, const char* function);

}  // namespace gpudiff::launches
