// A sum in another order
#include "common.hpp"

__global__ void row_sums(const float* x, float* sums, int columns) {
  float sum = 0;
  for (int i = threadIdx.x; i < columns; i += blockDim.x) sum += x[blockIdx.x * columns + i];
  atomicAdd(&sums[blockIdx.x], sum);  // No bug: float32 addition depends on the order.
}

int main() {
  int rows = 1024, columns = 4096;
  float* d_x = rough_values(rows * columns, 100);
  float* d_sums = zeros<float>(rows);
  row_sums<<<rows, 128>>>(d_x, d_sums, columns);
  finished();
}
