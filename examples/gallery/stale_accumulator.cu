// An uninitialised accumulator
#include "common.hpp"

__global__ void row_sums(const float* x, float* sums, int columns) {
  atomicAdd(&sums[blockIdx.x], x[blockIdx.x * columns + threadIdx.x]);  // The bug: nothing set sums to 0.
}

int main() {
  int rows = 4096, columns = 128;
  float* d_x = exact_values(rows * columns);
  float* d_weights = upload<float>(rows, [](std::mt19937&) { return 1; });
  float* d_sums = d_weights;  // A workspace that an earlier step is done with.
  row_sums<<<rows, columns>>>(d_x, d_sums, columns);
  finished();
}
