// The last lines of a kernel, in a healthy version and one for each kind of fault.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <string>
#include <utility>

constexpr int kBlock = 256;
enum Fault { kNone, kWrong, kNan, kRace, kUnwritten, kUnwrittenShared };

template <Fault kWhich, int kTrial>
struct Planted {
  static constexpr Fault kFault = kWhich;
};
using Healthy = Planted<kNone, 0>;

#define CHECK(call)                                                     \
  if (const cudaError_t error = (call)) {                               \
    fprintf(stderr, "%s failed: %s\n", #call, cudaGetErrorName(error)); \
    exit(3);                                                            \
  }

// Stores each thread's value, by way of shared memory. Nothing has written `spare`.
template <class Plant>
__device__ void store(float* out, float value, const float* spare) {
  constexpr Fault kFault = Plant::kFault;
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

// Each trial gets a kernel of its own, since only a kernel's first finding is given.
constexpr int kMostTrials = 20;

template <Fault kFault, class Launch, int... kTrials>
void with_trial(int trial, const Launch& launch, std::integer_sequence<int, kTrials...>) {
  ((trial == kTrials ? launch(Planted<kFault, kTrials>()) : void()), ...);
}

// Calls `launch` with a Planted for the fault of that name.
template <class Launch>
void with_fault(const std::string& name, int trial, const Launch& launch) {
  constexpr auto kAll = std::make_integer_sequence<int, kMostTrials>();
  if (name == "wrong") return with_trial<kWrong>(trial, launch, kAll);
  if (name == "nan") return with_trial<kNan>(trial, launch, kAll);
  if (name == "race") return with_trial<kRace>(trial, launch, kAll);
  if (name == "unwritten") return with_trial<kUnwritten>(trial, launch, kAll);
  if (name == "shared") return with_trial<kUnwrittenShared>(trial, launch, kAll);
  launch(Healthy());
}
