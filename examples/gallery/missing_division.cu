// A missing normalisation
#include "common.hpp"

__global__ void average_pool(const float* in, float* out, int W) {
  const float* top = in + 2 * blockIdx.x * 2 * W + 2 * threadIdx.x;
  const float* bottom = top + 2 * W;
  out[blockIdx.x * W + threadIdx.x] = top[0] + top[1] + bottom[0] + bottom[1];  // The bug: no division by 4.
}

int main() {
  int H = 112, W = 112;
  float* d_in = exact_values(4 * H * W);
  float* d_out = zeros<float>(H * W);
  average_pool<<<H, W>>>(d_in, d_out, W);
  finished();
}
