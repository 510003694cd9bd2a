// tiny_launches COUNT ROUNDS: prints the milliseconds of each round of tiny launches, and the peak memory, as
// JSON.
#include <sys/resource.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>

__global__ void increment(float* values) { values[threadIdx.x] += 1; }

int main(int, char** words) {
  const int count = atoi(words[1]);
  float* values = nullptr;
  cudaMalloc(&values, 32 * sizeof(float));
  cudaMemset(values, 0, 32 * sizeof(float));
  printf("{\"plain\": [");
  for (int round = 0; round < atoi(words[2]); ++round) {
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < count; ++i) increment<<<1, 32>>>(values);
    if (cudaDeviceSynchronize() != cudaSuccess) return 1;
    const std::chrono::duration<double, std::milli> taken = std::chrono::steady_clock::now() - start;
    printf("%s%f", round ? ", " : "", taken.count());
  }
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  printf("], \"peak_kib\": %ld}\n", usage.ru_maxrss);
}
