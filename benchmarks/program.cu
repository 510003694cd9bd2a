// The program that the benchmark debugs: 1 GiB of float32 in several places, with 1,000 mismatches.
#include <cuda_runtime.h>

#include <chrono>
#include <cstdio>
#include <string>
#include <vector>

constexpr size_t kCount = size_t{1} << 28;
constexpr size_t kBytes = kCount * sizeof(float);
float *d_actual, *d_expected, *d_pooled, *h_expected, *h_spare, *d_small[2];
size_t n = kCount;
volatile int steps = 50;

__global__ void fill(float* data, bool planted) {
  for (size_t i = blockIdx.x * size_t{blockDim.x} + threadIdx.x; i < kCount;
       i += size_t{gridDim.x} * blockDim.x) {
    const unsigned hash = static_cast<unsigned>(i) * 2654435761U;
    data[i] = (i * 7919 % 65521) / 65521.0F + (planted && (hash * hash * 2 + hash) % kCount < 1000);
  }
}

__global__ void stop_inside(float* data) { data[0] += 0; }

extern "C" __attribute__((noinline)) void stop_here() { asm volatile(""); }
extern "C" __attribute__((noinline)) void each_step() { asm volatile(""); }

// Prints milliseconds.
void allocate_and_launch() {
  for (int repeat = 0; repeat < 12; ++repeat) {
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < 300; ++i) {
      float* buffer;
      cudaMalloc(&buffer, size_t{4096} << i % 14);
      for (int launch = 0; launch < 10; ++launch) stop_inside<<<1, 1>>>(buffer);
      cudaFree(buffer);
    }
    printf("TIME %f\n",
           std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count());
  }
}

int main(int, char** argv) {
  const std::string mode = argv[1];
  cudaFree(nullptr);
  if (mode == "churn") {
    allocate_and_launch();
    return cudaDeviceSynchronize();
  }
  cudaMalloc(&d_actual, kBytes);
  cudaMalloc(&d_expected, kBytes);
  cudaMallocAsync(&d_pooled, kBytes, nullptr);
  for (float* data : {d_actual, d_expected, d_pooled}) fill<<<1024, 256>>>(data, data != d_expected);
  for (float*& small : d_small) {
    cudaMalloc(&small, 1 << 20);
    cudaMemcpy(small, d_expected, 1 << 20, cudaMemcpyDeviceToDevice);
  }
  std::vector<float> expected(kCount), spare(kCount);
  h_expected = expected.data();
  h_spare = spare.data();
  cudaMemcpy(h_expected, d_expected, kBytes, cudaMemcpyDeviceToHost);
  stop_here();
  for (int round = 0; round < 10; ++round) {
    for (int step = 0; step < steps; ++step) each_step();
    stop_here();
  }
  stop_inside<<<1, 1>>>(d_actual);
  return cudaDeviceSynchronize();
}
