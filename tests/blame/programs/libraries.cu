// Kernels of CUB and Thrust, as a corpus for the rewriter. `libraries` also sorts, for gpu-blame to follow.
#include <thrust/device_ptr.h>
#include <thrust/sequence.h>

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>

__attribute__((noinline)) void finished() { cudaDeviceSynchronize(); }

int main() {
  const int n = 1 << 20;
  int *keys = nullptr, *sorted = nullptr, *sums = nullptr;
  void* scratch = nullptr;
  size_t bytes = 64 << 20;
  for (int** buffer : {&keys, &sorted, &sums}) cudaMalloc(buffer, n * sizeof(int));
  cudaMalloc(&scratch, bytes);
  thrust::sequence(thrust::device_ptr<int>(keys), thrust::device_ptr<int>(keys + n), n - 1, -1);
  cub::DeviceRadixSort::SortKeys(scratch, bytes, keys, sorted, n);
  cub::DeviceScan::InclusiveSum(scratch, bytes, sorted, sums, n);
  finished();  // FINISHED
}
