// TF32 on tensor cores
#include <mma.h>

#include "common.hpp"

// One warp for each 16 x 16 tile. Needs Ampere or later.
__global__ void matmul(const float* a, const float* b, float* c, int N, int K) {
#if __CUDA_ARCH__ >= 800
  using namespace nvcuda::wmma;
  fragment<matrix_a, 16, 16, 8, precision::tf32, row_major> left;
  fragment<matrix_b, 16, 16, 8, precision::tf32, row_major> right;
  fragment<accumulator, 16, 16, 8, float> sum;
  fill_fragment(sum, 0);
  const int row = blockIdx.y * 16, column = blockIdx.x * 16;
  for (int k = 0; k < K; k += 8) {
    load_matrix_sync(left, a + row * K + k, K);
    load_matrix_sync(right, b + k * N + column, N);
    for (int i = 0; i < left.num_elements; ++i) left.x[i] = __float_to_tf32(left.x[i]);
    for (int i = 0; i < right.num_elements; ++i) right.x[i] = __float_to_tf32(right.x[i]);
    mma_sync(sum, left, right, sum);  // No bug: TF32 keeps 10 bits of each input's fraction.
  }
  store_matrix_sync(c + row * N + column, sum, N, mem_row_major);
#else
  __trap();
#endif
}

int main() {
  int N = 256, K = 512;
  float* d_a = rough_values(N * K, 1);
  float* d_b = rough_values(K * N, 2);
  float* d_c = zeros<float>(N * N);
  matmul<<<dim3(N / 16, N / 16), 32>>>(d_a, d_b, d_c, N, K);
  finished();
}
