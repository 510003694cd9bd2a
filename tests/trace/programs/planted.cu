// A kernel for transformer.py that leaves a tensor as it is, unless it is given a fault.
#include "faults.hpp"

template <Fault kFault>
__global__ void planted(float* values, const float* spare) {
  store<kFault>(values, values[blockIdx.x * kBlock + threadIdx.x], spare);
}

extern "C" void plant(float* values, int count, const float* spare, const char* fault, cudaStream_t stream) {
  with_fault(fault, [&](auto it) { planted<it()><<<count / kBlock, kBlock, 0, stream>>>(values, spare); });
}
