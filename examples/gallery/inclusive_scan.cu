// An inclusive scan for an exclusive one
#include "common.hpp"

__global__ void exclusive_scan(const int* counts, int* starts) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  int sum = 0;
  for (int j = 0; j <= i; ++j) sum += counts[j];  // The bug: j < i.
  starts[i] = sum;
}

int main() {
  int n = 4096;
  int* d_counts = upload<int>(n, [](std::mt19937& generator) { return 1 + generator() % 100; });
  int* d_starts = zeros<int>(n);
  exclusive_scan<<<n / 256, 256>>>(d_counts, d_starts);
  finished();
}
