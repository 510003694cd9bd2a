// The program that the benchmark runs gpu-blame on. `blamed flat` launches 65,536 blocks once. With `triad`
// or `matmul` it times that kernel, which writes d_y.
#include <cuda_runtime.h>

#include <cstdio>
#include <string>

constexpr int kSide = 8192;
constexpr int kTile = 32;
float *d_x, *d_y;

__global__ void flat(const float* x, float* y) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  y[i] = 2 * x[i] + 1;
}

// Bound by memory, and with a store for each few instructions. The rounds make it long beside a launch.
__global__ void triad(const float* x, float* y, int rounds) {
  const int i = blockIdx.x % (kSide * kSide / 256) * blockDim.x + threadIdx.x;
  y[i] = 2 * x[i] + rounds;
}

__global__ void matmul(const float* a, const float* b, float* c) {
  __shared__ float a_tile[kTile][kTile], b_tile[kTile][kTile];
  const int x = threadIdx.x, y = threadIdx.y;
  const int row = blockIdx.y * kTile + y, column = blockIdx.x * kTile + x;
  float sum = 0;
  for (int start = 0; start < kSide; start += kTile) {
    a_tile[y][x] = a[row * kSide + start + x];
    b_tile[y][x] = b[(start + y) * kSide + column];
    __syncthreads();
    for (int k = 0; k < kTile; ++k) sum += a_tile[y][k] * b_tile[k][x];
    __syncthreads();
  }
  c[row * kSide + column] = sum;
}

extern "C" __attribute__((noinline)) void stop_here() { cudaDeviceSynchronize(); }

template <class Launch>
void print_times(const Launch& launch) {
  cudaEvent_t start = nullptr, end = nullptr;
  for (cudaEvent_t* event : {&start, &end}) cudaEventCreate(event);
  for (int repeat = 0; repeat < 6; ++repeat) {
    cudaEventRecord(start);
    launch();
    cudaEventRecord(end);
    cudaEventSynchronize(end);
    float milliseconds = 0;
    cudaEventElapsedTime(&milliseconds, start, end);
    printf("TIME %f\n", milliseconds);
    fflush(stdout);
  }
  flat<<<1, 1>>>(d_x, d_x);  // gpu-blame makes its list inside the last launch.
}

int main(int, char** words) {
  const std::string mode = words[1];
  constexpr size_t kBytes = sizeof(float) * kSide * kSide;
  for (float** buffer : {&d_x, &d_y}) {
    cudaMalloc(buffer, kBytes);
    cudaMemset(*buffer, 0, kBytes);
  }
  constexpr int kRounds = 200;
  if (mode == "flat") flat<<<65536, 256>>>(d_x, d_y);
  if (mode == "triad") print_times([] { triad<<<kRounds*(kSide * kSide / 256), 256>>>(d_x, d_y, kRounds); });
  if (mode == "matmul")
    print_times([] { matmul<<<dim3(kSide / kTile, kSide / kTile), dim3(kTile, kTile)>>>(d_x, d_x, d_y); });
  stop_here();
}
