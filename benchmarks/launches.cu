// Launches for the benchmark. It prints the milliseconds that one takes, for each of several rounds.
#include <cuda_runtime.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>

float *d_actual, *d_expected;
size_t n;

__global__ void touch(float* actual, const float* expected, size_t count) { actual[count - 1] = expected[0]; }

extern "C" __attribute__((noinline)) void each_step() { asm volatile(""); }

int main(int, char** argv) {
  n = atol(argv[1]);
  const int steps = atoi(argv[2]);
  for (float** data : {&d_actual, &d_expected}) {
    cudaMallocAsync(data, n * sizeof(float), nullptr);
    cudaMemset(*data, 0, n * sizeof(float));
  }
  for (int round = 0; round < 6; ++round) {
    cudaDeviceSynchronize();
    const auto start = std::chrono::steady_clock::now();
    for (int step = 0; step < steps; ++step) {
      touch<<<1, 1>>>(d_actual, d_expected, n);
      each_step();
    }
    const std::chrono::duration<double, std::milli> taken = std::chrono::steady_clock::now() - start;
    printf("TIME %f\n", taken.count() / steps);
  }
  return cudaDeviceSynchronize();
}
