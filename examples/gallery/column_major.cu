// cuBLAS's column-major result
#include <cublas_v2.h>

#include "common.hpp"

int main() {
  int M = 200, N = 96, K = 128;
  float* d_a = exact_values(M * K);
  float* d_b = exact_values(K * N);
  float* d_c = zeros<float>(M * N);
  const float one = 1, zero = 0;
  cublasHandle_t handle;
  if (cublasCreate(&handle) != CUBLAS_STATUS_SUCCESS) return 1;
  const cublasOperation_t T = CUBLAS_OP_T;  // The bug: this mends the row-major inputs, but not the result.
  if (cublasSgemm(handle, T, T, M, N, K, &one, d_a, K, d_b, N, &zero, d_c, M) != CUBLAS_STATUS_SUCCESS)
    return 1;
  finished();
}
