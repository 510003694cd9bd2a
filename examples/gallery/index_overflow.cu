// A 32-bit index
#include "common.hpp"

__global__ void set_all(unsigned char* mask, size_t n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;  // The bug: past 2^31 an int is negative.
  if (static_cast<size_t>(i) < n) mask[i] = 1;
}

int main() {
  size_t n = 2150000000;
  unsigned char* d_mask = zeros<unsigned char>(n);
  set_all<<<(n + 1023) / 1024, 1024>>>(d_mask, n);
  finished();
}
