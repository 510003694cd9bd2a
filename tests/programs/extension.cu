// A CUDA extension for a Python program to load.
__global__ void negate_kernel(float* data) { data[threadIdx.x] = -data[threadIdx.x]; }

extern "C" int negate(float* data, int count) {
  negate_kernel<<<1, count>>>(data);  // LAUNCH
  return cudaDeviceSynchronize();
}
