// A shuffle past the end of the warp
#include "common.hpp"

__global__ void differences(const float* x, float* y) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const float own = x[i];
  y[i] = __shfl_down_sync(~0U, own, 1) - own;  // The bug: lane 31 has no next lane, and gets its own value.
}

int main() {
  int n = 1 << 16;
  float* d_x = exact_values(n + 1);
  float* d_y = zeros<float>(n);
  differences<<<n / 256, 256>>>(d_x, d_y);
  finished();
}
