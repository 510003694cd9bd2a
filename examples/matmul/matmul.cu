// A tiled matrix product with an edge bug. Without a CUDA compiler, the same tiles run on the host.
#include <cstdio>
#include <cstdlib>
#include <random>
#include <vector>

constexpr int kTile = 32;

int tiles_down(int rows) { return (rows + kTile - 1) / kTile; }
int tiles_across(int columns) { return columns / kTile; }  // The bug: this rounds down.

#ifdef __CUDACC__

__global__ void matmul(const float* a, const float* b, float* c, int M, int N, int K) {
  __shared__ float a_tile[kTile][kTile], b_tile[kTile][kTile];
  const int x = threadIdx.x, y = threadIdx.y;
  const int row = blockIdx.y * kTile + y, column = blockIdx.x * kTile + x;
  float sum = 0;
  for (int start = 0; start < K; start += kTile) {
    a_tile[y][x] = row < M && start + x < K ? a[row * K + start + x] : 0;
    b_tile[y][x] = column < N && start + y < K ? b[(start + y) * N + column] : 0;
    __syncthreads();
    for (int k = 0; k < kTile; ++k) sum += a_tile[y][k] * b_tile[k][x];
    __syncthreads();
  }
  if (row < M && column < N) c[row * N + column] = sum;
}

void multiply(const float* a, const float* b, float* c, int M, int N, int K) {
  matmul<<<dim3(tiles_across(N), tiles_down(M)), dim3(kTile, kTile)>>>(a, b, c, M, N, K);
}

float* upload(const std::vector<float>& values) {
  float* buffer = nullptr;
  const size_t bytes = values.size() * sizeof(float);
  cudaError_t status = cudaMalloc(&buffer, bytes);
  if (status == cudaSuccess) status = cudaMemcpy(buffer, values.data(), bytes, cudaMemcpyHostToDevice);
  if (status != cudaSuccess) {
    fprintf(stderr, "%s\n", cudaGetErrorString(status));
    exit(1);
  }
  return buffer;
}

#else

void multiply(const float* a, const float* b, float* c, int M, int N, int K) {
  for (int row = 0; row < tiles_down(M) * kTile && row < M; ++row) {
    for (int column = 0; column < tiles_across(N) * kTile && column < N; ++column) {
      for (int k = 0; k < K; ++k) c[row * N + column] += a[row * K + k] * b[k * N + column];
    }
  }
}

float* upload(const std::vector<float>& values) { return (new std::vector<float>(values))->data(); }

#endif

// Multiples of 1/64, so that every sum is exact and only the bug shows.
std::vector<float> random_matrix(int rows, int columns) {
  static std::mt19937 generator(2);
  std::vector<float> values(static_cast<size_t>(rows) * columns);
  for (float& value : values) value = static_cast<float>(generator() % 257) / 64 - 2;
  return values;
}

int main() {
  int M = 1000, N = 1000, K = 200;
  float* d_a = upload(random_matrix(M, K));
  float* d_b = upload(random_matrix(K, N));
  float* d_c = upload(std::vector<float>(static_cast<size_t>(M) * N));
  multiply(d_a, d_b, d_c, M, N, K);
  puts("Launched.");
  return 0;
}
