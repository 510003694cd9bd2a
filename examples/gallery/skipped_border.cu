// A stencil that skips the border
#include "common.hpp"

__global__ void blur(const float* in, float* out, int H, int W) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < 1 || y < 1 || x >= W - 1 || y >= H - 1) return;  // The bug: the edges need clamped neighbours.
  const int i = y * W + x;
  out[i] = (in[i - W] + in[i + W] + in[i - 1] + in[i + 1]) / 4;
}

int main() {
  int H = 480, W = 640;
  float* d_in = exact_values(H * W);
  float* d_out = zeros<float>(H * W);
  blur<<<dim3(W / 16, H / 16), dim3(16, 16)>>>(d_in, d_out, H, W);
  finished();
}
