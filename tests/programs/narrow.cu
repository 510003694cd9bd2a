// CUDA's own conversions write the 4-bit and 8-bit numbers, and say what they stand for.
#include <cuda_fp4.h>
#include <cuda_fp8.h>

constexpr int kBytes = 256;

__global__ void convert(__nv_fp4x2_e2m1* pairs, float* pair_values, __nv_fp8_e8m0* scales,
                        float* scale_values) {
  const unsigned i = threadIdx.x;
  pairs[i].__x = scales[i].__x = i;
  const float2 both = static_cast<float2>(pairs[i]);
  pair_values[2 * i] = both.x;
  pair_values[2 * i + 1] = both.y;
  scale_values[i] = static_cast<float>(scales[i]);
}

void stop_here() {}

int main() {
  __nv_fp4x2_e2m1 *pairs = nullptr, *pooled = nullptr;
  __nv_fp8_e8m0* scales = nullptr;
  float *pair_values = nullptr, *scale_values = nullptr;
  cudaMalloc(&pairs, kBytes);
  cudaMallocAsync(&pooled, kBytes, nullptr);
  cudaMalloc(&scales, kBytes);
  cudaMalloc(&pair_values, sizeof(float2) * kBytes);
  cudaMalloc(&scale_values, sizeof(float) * kBytes);
  convert<<<1, kBytes>>>(pairs, pair_values, scales, scale_values);
  cudaMemcpy(pooled, pairs, kBytes, cudaMemcpyDeviceToDevice);
  cudaMemset(pooled + 100, 0x14, 1);  // It held 0x64, so only the high half changes.
  stop_here();
  return cudaDeviceSynchronize();
}
