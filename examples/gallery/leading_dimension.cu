// A wrong leading dimension
#include "common.hpp"

__global__ void matmul(const float* a, const float* b, float* c, int N, int K) {
  const int row = blockIdx.x, column = threadIdx.x;
  float sum = 0;
  for (int k = 0; k < K; ++k) {
    sum += a[row * N + k] * b[k * N + column];  // The bug: the rows of a are K apart, not N.
  }
  c[row * N + column] = sum;
}

int main() {
  int M = 200, N = 96, K = 128;
  float* d_a = exact_values(M * K);
  float* d_b = exact_values(K * N);
  float* d_c = zeros<float>(M * N);
  matmul<<<M, N>>>(d_a, d_b, d_c, N, K);
  finished();
}
