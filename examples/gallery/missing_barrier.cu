// A missing __syncthreads
#include "common.hpp"

__global__ void mirrored_sums(const float* x, float* y) {
  __shared__ float sums[1024];
  const int t = threadIdx.x, start = blockIdx.x * 1024;
  float sum = 0;
  for (int i = 0; i <= t; ++i) sum += x[start + i];
  sums[t] = sum;
  y[start + t] = sums[1023 - t];  // The bug: no __syncthreads() comes before another warp's sum is read.
}

int main() {
  int rows = 512;
  float* d_x = exact_values(rows * 1024);
  float* d_y = zeros<float>(rows * 1024);
  mirrored_sums<<<rows, 1024>>>(d_x, d_y);
  finished();
}
