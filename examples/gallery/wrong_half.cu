// bfloat16 in a buffer of halves
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "common.hpp"

template <class T>
__global__ void relu(const float* x, void* y) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  static_cast<T*>(y)[i] = T(fmaxf(x[i], 0));
}

int main() {
  int n = 1 << 16;
  float* d_x = exact_values(n);
  __half* d_y = zeros<__half>(n);
  relu<__nv_bfloat16><<<n / 256, 256>>>(d_x, d_y);  // The bug: d_y holds __half.
  finished();
  cudaFree(d_x);
  cudaFree(d_y);
}
