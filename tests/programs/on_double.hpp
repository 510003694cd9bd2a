// What the programs that run on the driver double share.
#pragma once

#include <cuda.h>

#include <cstdio>
#include <cstdlib>

#include "planted.hpp"

extern "C" {
void double_queue_copy(CUdeviceptr to, const void* from, size_t size);
void double_queue_fault();
void double_fill_gpu();
void double_refuse_exports(int count);
void double_slow_allocation(int milliseconds);
void double_set_stuck(int stuck);
size_t double_block_count();
int double_contexts_made();
CUresult cuCtxCreate_v2(CUcontext* context, unsigned flags, CUdevice device);
}

inline CUdeviceptr address_of(const void* pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }

inline void start_cuda() {
  CUcontext context = nullptr;
  REQUIRE(cuInit(0) == 0 && cuDevicePrimaryCtxRetain(&context, 0) == 0 && cuCtxPushCurrent(context) == 0);
}

inline float* upload(CUdeviceptr to, const std::vector<float>& values = planted()) {
  REQUIRE(cuMemcpyAsync(to, address_of(values.data()), values.size() * sizeof(float), nullptr) == 0);
  return reinterpret_cast<float*>(to);
}

inline CUdeviceptr allocate(size_t count = kCount, bool pooled = false) {
  CUdeviceptr address = 0;
  REQUIRE((pooled ? cuMemAllocAsync(&address, count * sizeof(float), nullptr)
                  : cuMemAlloc(&address, count * sizeof(float))) == 0);
  return address;
}
