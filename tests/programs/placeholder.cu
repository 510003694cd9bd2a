// On the host, `table` and `count` name placeholders that hold zeros.
__device__ float table[4] = {1, 2, 3, 4};
__constant__ int count = 4;
float ordinary[4];

int main() { return 0; }
