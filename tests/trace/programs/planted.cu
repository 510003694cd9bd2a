// A kernel for transformer.py that leaves a tensor as it is, unless it is given a fault.
#include "faults.hpp"

template <class Plant>
__global__ void planted(float* values, const float* spare) {
  store<Plant>(values, values[blockIdx.x * kBlock + threadIdx.x], spare);
}

extern "C" void plant(float* values, int count, const float* spare, const char* fault, int trial,
                      cudaStream_t stream) {
  with_fault(fault, trial,
             [&](auto it) { planted<decltype(it)><<<count / kBlock, kBlock, 0, stream>>>(values, spare); });
}
