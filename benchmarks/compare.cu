// Times gpudiff::compare on 1 GiB of float32 with 1,000 mismatches. Each line is a label and milliseconds.
#include <cuda_runtime.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <gpudiff/check.hpp>
#include <vector>

constexpr size_t kCount = size_t{1} << 28;
constexpr size_t kBytes = kCount * sizeof(float);
constexpr size_t kMismatches = 1000;

void time_compare(const char* label, const float* device, const float* host) {
  gpudiff::Options options;
  options.quiet = true;
  for (int repeat = 0; repeat < 6; ++repeat) {
    const auto start = std::chrono::steady_clock::now();
    const gpudiff::Result result =
        gpudiff::compare({"device", device, kCount}, {"host", host, kCount}, options);
    const std::chrono::duration<double, std::milli> taken = std::chrono::steady_clock::now() - start;
    if (result.mismatches != kMismatches) puts(result.text.c_str()), exit(1);
    printf("%s %f\n", label, taken.count());
  }
}

int main() {
  std::vector<float> host(kCount);
  float* const values = host.data();
  for (size_t i = 0; i < kCount; ++i) values[i] = static_cast<float>(i * 7919 % 65521) / 65521.0F;
  float *device, *pinned;
  cudaMalloc(&device, kBytes);
  cudaMemcpy(device, values, kBytes, cudaMemcpyHostToDevice);
  for (size_t i = 0; i < kMismatches; ++i) values[i * i * 251] += 1;
  time_compare("pageable", device, values);
  cudaMallocHost(&pinned, kBytes);
  memcpy(pinned, values, kBytes);
  time_compare("pinned", device, pinned);
}
