// Values as a kernel sees them. Given a second file name, this needs no GPU: it writes the bytes of the
// kernel's argument there, for the debugger to read with the types of the device code.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#include <thrust/complex.h>
#include <thrust/device_ptr.h>

#include <cuda/std/array>
#include <cuda/std/mdspan>
#include <cuda/std/span>

#include "truth.hpp"

namespace cs = cuda::std;
using Plane = cs::dextents<int, 2>;
using Tile = cs::extents<int, 2, 3>;
using Real = float;

struct Tagged {
  int tag;
};
struct Particle : Tagged {
  float2 pos;
};
struct Matrix {
  float* data;
  int n;
};

struct Arguments {
  float* raw;
  __half* halves;
  __nv_bfloat16* brains;
  __nv_fp8_e4m3* bytes;
  __half2* half_pairs;
  float4* quads;
  thrust::complex<Real>* complexes;
  thrust::device_ptr<float> wrapped;
  cs::span<float> span;
  cs::span<Particle> particles;
  cs::mdspan<float, Tile, cs::layout_left> tile;
  cs::mdspan<float, Plane, cs::layout_stride> stepped;
  Matrix own;
};

struct Weights {
  float values[3];
};

__device__ float global_table[4] = {1};
__constant__ float constant_table[2][3] = {{2}};
__managed__ float managed_table[5] = {3};

// With -G, `args` is copied to local memory and `gain` to a register, and `bias` stays a parameter.
extern "C" __global__ void kernel(Arguments args, float* out, float gain, int bias,
                                  const __grid_constant__ Weights weights) {
  __shared__ float shared_tile[4][8];
  __shared__ cs::array<float, 3> shared_array;
  extern __shared__ float dynamic_tile[];
  float local_row[3] = {4, 0, 0};
  shared_tile[0][0] = 5;
  shared_array[0] = 6;
  dynamic_tile[0] = 7;
  const unsigned i = threadIdx.x;
  float sum = global_table[i] + constant_table[0][i] + managed_table[i] + weights.values[i];
  sum += args.particles[i].pos.x + args.complexes[i].real();  // The debugger stops here.
  out[i] =
      gain * sum + bias + local_row[i] + shared_tile[0][i] + shared_array[i] + dynamic_tile[i] + args.raw[i];
}

int main(int argc, char** argv) {
  Truth truth(argv[1]);
  const bool on_gpu = argc < 3;
  float* data = unreadable<float>();
  if (on_gpu && cudaMalloc(&data, 1024) != cudaSuccess) return 1;

  Arguments args{data,
                 reinterpret_cast<__half*>(data),
                 reinterpret_cast<__nv_bfloat16*>(data),
                 reinterpret_cast<__nv_fp8_e4m3*>(data),
                 reinterpret_cast<__half2*>(data),
                 reinterpret_cast<float4*>(data),
                 reinterpret_cast<thrust::complex<Real>*>(data),
                 thrust::device_ptr<float>(data + 1),
                 {data, 5},
                 {reinterpret_cast<Particle*>(data), 2},
                 cs::mdspan<float, Tile, cs::layout_left>(data),
                 {data, cs::layout_stride::mapping<Plane>(Plane(2, 3), cs::array<int, 2>{2, 10})},
                 {data, 4}};
  truth.pointer("args.raw", "float32", data);
  truth.pointer("args.halves", "float16", data);
  truth.pointer("args.brains", "bfloat16", data);
  truth.pointer("args.bytes", "float8_e4m3fn", data);
  truth.pointer("args.half_pairs", "float16", data, {2});
  truth.pointer("args.quads", "float32", data, {4});
  truth.pointer("args.complexes", "complex64", data);
  truth.pointer("args.wrapped", "float32", data + 1);
  truth.dense("args.span", "float32", {5}, data);
  truth.structs("args.particles", {2}, args.particles.data(),
                {{"tag", "int32", 0}, {"pos.x", "float32", 8}, {"pos.y", "float32", 12}});
  truth.strided("args.tile", "float32", {2, 3}, [&](const Indices& i) { return &args.tile(i[0], i[1]); });
  truth.strided("args.stepped", "float32", {2, 3},
                [&](const Indices& i) { return &args.stepped(i[0], i[1]); });
  truth.refused("gain", "no address");
  truth.dense("args.own", "float32", {4}, data);

  if (!on_gpu) {
    std::FILE* file = std::fopen(argv[2], "wb");
    std::fwrite(&args, sizeof args, 1, file);
    return std::fclose(file);
  }
  kernel<<<1, 1, 16>>>(args, data, 1, 9, Weights{{8}});
  return cudaDeviceSynchronize() != cudaSuccess;
}
