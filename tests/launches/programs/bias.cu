// The kernel of a PyTorch extension. It adds a bias to each row, but takes the wrong one in the last column.
__global__ void add_bias(float* out, const float* rows, const float* bias, int columns) {
  const int i = blockIdx.x * columns + threadIdx.x;
  out[i] = rows[i] + bias[threadIdx.x % (columns - 1)];
}

void launch_add_bias(float* out, const float* rows, const float* bias, int count, int columns) {
  add_bias<<<count, columns>>>(out, rows, bias, columns);
}
