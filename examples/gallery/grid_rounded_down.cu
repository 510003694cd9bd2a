// A grid rounded down
#include "common.hpp"

__global__ void triple_plus_one(const float* x, float* y, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = 3 * x[i] + 1;
}

int main() {
  int n = 100000;
  float* d_x = exact_values(n);
  float* d_y = zeros<float>(n);
  triple_plus_one<<<n / 256, 256>>>(d_x, d_y, n);  // The bug: (n + 255) / 256 blocks are needed.
  finished();
}
