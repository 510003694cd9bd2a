// Faults with planted data on the GPU. scripts/make-core-fixture turns it into
// tests/fixtures/crash.cudacore.xz.
#include "planted.hpp"

__global__ void crash(const float* data, float* nowhere) {
  __shared__ float tile[kCount];
  for (int i = 0; i < kCount; ++i) tile[i] = data[i];
  __syncthreads();
  *nowhere = tile[1];
}

int main() {
  float* data;
  REQUIRE(cudaMalloc(&data, kCount * sizeof(float)) == cudaSuccess);
  REQUIRE(cudaMemcpy(data, planted().data(), kCount * sizeof(float), cudaMemcpyHostToDevice) == cudaSuccess);
  crash<<<1, 1>>>(data, reinterpret_cast<float*>(16));
  return cudaDeviceSynchronize();
}
