// Heat spreads through a rod that a reaction warms. `./heat` is right, and each of these has one bug:
//   ./heat edge      ./heat overflow      ./heat barrier      ./heat unset
#include <cstdio>
#include <string>
#include <vector>

constexpr int kCells = 1 << 18;
constexpr int kBlock = 256;
constexpr int kSteps = 50;

template <int kMargin>
__global__ void diffuse(float* next, const float* heat) {
  const int i = blockIdx.x * kBlock + threadIdx.x;
  next[i] = 0.5F * heat[i] + 0.25F * (heat[max(i - 1, 0)] + heat[min(i + 1, kCells - kMargin)]);
}

__global__ void reaction_rates(float* rates, const float* heat, float steepness) {
  const int i = blockIdx.x * kBlock + threadIdx.x;
  rates[i] = expf(steepness * heat[i]);
}

__global__ void react(float* heat, const float* next, const float* rates) {
  const int i = blockIdx.x * kBlock + threadIdx.x;
  heat[i] = next[i] + 0.05F * rates[i] / (1 + rates[i]);
}

template <bool kWaits>
__global__ void add_block_sums(float* sums, const float* heat) {
  __shared__ volatile float part[kBlock];
  part[threadIdx.x] = heat[blockIdx.x * kBlock + threadIdx.x];
  __syncthreads();
  for (unsigned half = kBlock / 2; half > 0; half /= 2) {
    if (threadIdx.x < half) part[threadIdx.x] = part[threadIdx.x] + part[threadIdx.x + half];
    if (kWaits) __syncthreads();
  }
  if (threadIdx.x == 0) sums[blockIdx.x] += part[0];
}

float* allocate(int count) {
  float* memory = nullptr;
  cudaMalloc(&memory, count * sizeof(float));
  return memory;
}

int main(int count, char** words) {
  const std::string bug = count > 1 ? words[1] : "";
  constexpr int kGrid = kCells / kBlock;
  float* const heat = allocate(kCells);
  float* const next = allocate(kCells);
  float* const rates = allocate(kCells);
  float* const sums = allocate(kGrid);
  std::vector<float> host(kCells);
  for (int i = 0; i < kCells; ++i) host[i] = 1 + sinf(0.01F * static_cast<float>(i));
  cudaMemcpy(heat, host.data(), kCells * sizeof(float), cudaMemcpyHostToDevice);
  if (bug != "unset") cudaMemset(sums, 0, kGrid * sizeof(float));

  const auto spread = bug == "edge" ? diffuse<2> : diffuse<1>;
  const auto add_up = bug == "barrier" ? add_block_sums<false> : add_block_sums<true>;
  for (int step = 0; step < kSteps; ++step) {
    spread<<<kGrid, kBlock>>>(next, heat);
    reaction_rates<<<kGrid, kBlock>>>(rates, next, bug == "overflow" ? 25 : 2);
    react<<<kGrid, kBlock>>>(heat, next, rates);
    add_up<<<kGrid, kBlock>>>(sums, heat);
  }

  if (cudaMemcpy(host.data(), sums, kGrid * sizeof(float), cudaMemcpyDeviceToHost) != cudaSuccess) return 1;
  double total = 0;
  for (int i = 0; i < kGrid; ++i) total += host[i];
  printf("heat over all steps: %.1f\n", total);
}
