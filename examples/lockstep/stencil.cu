// Heat spreading over a plate: a port of reference.py, checked against it at every step.
// Usage: stencil [FAULTY_STEP]. Without a CUDA compiler, the same stencil runs on the host.
#include <cstdio>
#include <cstdlib>
#include <gpudiff/check.hpp>
#include <utility>
#include <vector>

constexpr int kSize = 512;
constexpr int kSteps = 100;
constexpr int kFaultyRow = 123, kFaultyColumn = 45;

#ifndef __CUDACC__
#define __device__
#endif

__device__ void update(const float* u, float* next, int row, int column, bool faulty) {
  const int at = row * kSize + column;
  const bool inside = row > 0 && column > 0 && row < kSize - 1 && column < kSize - 1;
  next[at] = inside ? 0.25f * (u[at - kSize] + u[at + kSize] + u[at - 1] + u[at + 1]) : u[at];
  if (faulty && row == kFaultyRow && column == kFaultyColumn) next[at] += 0.5f;
}

#ifdef __CUDACC__

__global__ void update_all(const float* u, float* next, bool faulty) {
  update(u, next, blockIdx.x, threadIdx.x, faulty);
}

void advance(const float* u, float* next, bool faulty) { update_all<<<kSize, kSize>>>(u, next, faulty); }

float* upload(std::vector<float>& values) {
  float* buffer = nullptr;
  const size_t bytes = values.size() * sizeof(float);
  if (cudaMalloc(&buffer, bytes) || cudaMemcpy(buffer, values.data(), bytes, cudaMemcpyHostToDevice)) {
    fprintf(stderr, "stencil: %s\n", cudaGetErrorString(cudaGetLastError()));
    exit(2);
  }
  return buffer;
}

#else

void advance(const float* u, float* next, bool faulty) {
  for (int at = 0; at < kSize * kSize; ++at) update(u, next, at / kSize, at % kSize, faulty);
}

float* upload(std::vector<float>& values) { return values.data(); }

#endif

int main(int argc, char** argv) {
  const int faulty_step = argc > 1 ? atoi(argv[1]) : 0;
  std::vector<float> start(kSize * kSize), spare(kSize * kSize);
  for (int at = 0; at < kSize * kSize; ++at) start[at] = static_cast<float>(at % 97);
  float* d_u = upload(start);
  float* d_next = upload(spare);

  for (int step = 1; step <= kSteps; ++step) {
    advance(d_u, d_next, step == faulty_step);
    std::swap(d_u, d_next);
    if (!gpudiff::check({{"u", d_u, {kSize, kSize}}})) return 1;
  }
  printf("All %d steps match.\n", kSteps);
  return 0;
}
