// A filter that loses the order
#include "common.hpp"

__global__ void positives(const float* x, float* kept, int* count) {
  const float value = x[blockIdx.x * blockDim.x + threadIdx.x];
  if (value > 0) kept[atomicAdd(count, 1)] = value;  // The bug: places go to whichever thread comes first.
}

int main() {
  int n = 1 << 20, count = 0;
  float* d_x = rough_values(n, 1);
  float* d_kept = zeros<float>(n);
  int* d_count = zeros<int>(1);
  positives<<<n / 256, 256>>>(d_x, d_kept, d_count);
  must(cudaMemcpy(&count, d_count, sizeof count, cudaMemcpyDeviceToHost));
  finished();
}
