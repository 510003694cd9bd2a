// The last lines of a kernel, in a healthy version and one for each kind of fault.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <string>
#include <type_traits>

constexpr int kBlock = 256;
enum Fault { kNone, kWrong, kNan, kRace, kUnwritten, kUnwrittenShared };

#define CHECK(call)                                                     \
  if (const cudaError_t error = (call)) {                               \
    fprintf(stderr, "%s failed: %s\n", #call, cudaGetErrorName(error)); \
    exit(3);                                                            \
  }

// Stores each thread's value, by way of shared memory. Nothing has written `spare`.
template <Fault kFault>
__device__ void store(float* out, float value, const float* spare) {
  __shared__ volatile float tile[kBlock + 1];
  const int mirror = kBlock - 1 - threadIdx.x;
  const bool is_chosen = blockIdx.x == 3 && threadIdx.x == 77;
  if (kFault == kWrong && is_chosen) value += 0.01F * (1 + fabsf(value));
  if (kFault == kNan && is_chosen) value = sqrtf(-1 - fabsf(value));
  if (kFault == kUnwritten && is_chosen) value += spare[5];
  if (kFault == kUnwrittenShared && is_chosen) value += tile[kBlock];
  tile[threadIdx.x] = value;
  if (kFault != kRace) __syncthreads();
  out[blockIdx.x * kBlock + mirror] = tile[mirror];
}

// Calls `launch` with the fault of that name as a constant.
template <class Launch>
void with_fault(const std::string& name, const Launch& launch) {
  if (name == "wrong") return launch(std::integral_constant<Fault, kWrong>());
  if (name == "nan") return launch(std::integral_constant<Fault, kNan>());
  if (name == "race") return launch(std::integral_constant<Fault, kRace>());
  if (name == "unwritten") return launch(std::integral_constant<Fault, kUnwritten>());
  if (name == "shared") return launch(std::integral_constant<Fault, kUnwrittenShared>());
  launch(std::integral_constant<Fault, kNone>());
}
