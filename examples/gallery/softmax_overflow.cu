// A softmax that overflows
#include "common.hpp"

__global__ void softmax(const float* x, float* y, int columns) {
  const float* row = x + blockIdx.x * columns;
  float sum = 0;
  for (int i = 0; i < columns; ++i) sum += expf(row[i]);  // The bug: the row's maximum is not subtracted.
  y[blockIdx.x * columns + threadIdx.x] = expf(row[threadIdx.x]) / sum;
}

int main() {
  int rows = 1000, columns = 64;
  float* d_x = upload<float>(rows * columns, [](std::mt19937& generator) {
    return generator() % 2000 == 0 ? 100 : generator() % 64 / 8.0F;
  });
  float* d_y = zeros<float>(rows * columns);
  softmax<<<rows, columns>>>(d_x, d_y, columns);
  finished();
}
