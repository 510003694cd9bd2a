// CUDA's own element types and views, as host code sees them.
#include <cuComplex.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#if __has_include(<cuda_fp4.h>)
#include <cuda_fp4.h>
#include <cuda_fp6.h>
#endif
#include <cuda_runtime_api.h>
#include <cufft.h>

#include <cuda/std/array>
#include <cuda/std/complex>
#include <cuda/std/mdspan>
#include <cuda/std/span>

#include "truth.hpp"

namespace cs = cuda::std;

using half_t = __nv_bfloat16;

struct Vertex {
  float2 uv;
  __half weight;
};

// Holds the same numbers as layout_right, and means something else by them.
struct layout_reversed {
  template <class Extents>
  struct mapping : cs::layout_right::mapping<Extents> {
    using layout_type = layout_reversed;
    using cs::layout_right::mapping<Extents>::mapping;
    int operator()(int i) const { return this->extents().extent(0) - 1 - i; }
  };
};

struct EveryOther : cs::default_accessor<float> {
  using offset_policy = EveryOther;
  float& access(float* data, std::size_t i) const { return data[2 * i]; }
};

int main(int, char** argv) {
  Truth truth(argv[1]);

  half halves[2];
  nv_bfloat16 brains[2];
  __nv_fp8_e4m3 e4m3[2];
  __nv_fp8_e5m2 e5m2[2];
  __nv_fp8x4_e4m3 e4m3x4[2];
  half_t renamed[2];
  __half2 half_pairs[2];
  __nv_bfloat162 brain_pairs[2];
  truth.dense("halves", "float16", {2}, halves);
  truth.dense("brains", "bfloat16", {2}, brains);
  truth.dense("renamed", "bfloat16", {2}, renamed);
  truth.dense("e4m3", "float8_e4m3fn", {2}, e4m3);
  truth.dense("e5m2", "float8_e5m2", {2}, e5m2);
  truth.dense("e4m3x4", "float8_e4m3fn", {2}, e4m3x4, {4});
  truth.dense("half_pairs", "float16", {2}, half_pairs, {2});
  truth.dense("brain_pairs", "bfloat16", {2}, brain_pairs, {2});

  float2 pairs[3];
  float3 triples[3];
  const int4* quads = unreadable<int4>();
  uchar4 pixels[2][2];
  Vertex vertices[2];
  truth.dense("pairs", "float32", {3}, pairs, {2});
  truth.dense("triples", "float32", {3}, triples, {3});
  truth.dense("pixels", "uint8", {2, 2}, &pixels[0][0], {4});
  truth.pointer("quads", "int32", quads, {4});
  truth.pointer("*quads @", "int32", quads, {4});
  truth.structs("vertices", {2}, vertices,
                {{"uv.x", "float32", 0}, {"uv.y", "float32", 4}, {"weight", "float16", 8}});

  cuComplex cu[2];
  const cuFloatComplex* cu_float = cu;
  cufftComplex* fft = cu;
  cuDoubleComplex cu_double[2];
  cs::complex<float> complexes[2];
  cs::complex<double> double_complexes[2];
  truth.dense("cu", "complex64", {2}, cu);
  truth.pointer("cu_float", "complex64", cu);
  truth.pointer("fft", "complex64", cu);
  truth.dense("cu_double", "complex128", {2}, cu_double);
  truth.dense("complexes", "complex64", {2}, complexes);
  truth.dense("double_complexes", "complex128", {2}, double_complexes);

  float* device = unreadable<float>();
  cudaPitchedPtr pitched{device, 512, 40, 3};
  cudaPitchedPtr no_pitch{device, 0, 40, 3};
  cudaArray_t texture = unreadable<cudaArray>();
  truth.pitched("pitched", device, 512);
  truth.refused("no_pitch", "pitch is 0");
  truth.refused("texture", "cudaArray.*cudaMemcpy2DFromArray");
  truth.refused("texture --dtype", "cudaArray");

  cs::array<short, 3> array{};
  cs::span<float> span(device, 5);
  cs::span<float, 2> fixed_span(device, 2);
  truth.dense("array", "int16", {3}, array.data());
  truth.dense("span", "float32", {5}, device);
  truth.dense("fixed_span", "float32", {2}, device);

  using Plane = cs::dextents<int, 2>;
  using Line = cs::dextents<int, 1>;
  cs::mdspan<float, Plane> right(device, 2, 3);
  cs::mdspan<float, cs::extents<std::size_t, 2, cs::dynamic_extent, 4>, cs::layout_left> left(device, 3);
  cs::mdspan<const float, cs::extents<short, 3, 2>> fixed(device);
  cs::mdspan<float, Plane, cs::layout_stride> stepped(
      device, cs::layout_stride::mapping<Plane>(Plane(2, 3), cs::array<int, 2>{2, 10}));
  cs::mdspan<float, cs::extents<int>> single(device);
  cs::mdspan<float, Line, layout_reversed> reversed(device, 4);
  cs::mdspan<float, Line, cs::layout_right, EveryOther> skipping(device, 4);
  truth.strided("right", "float32", {2, 3}, [&](const Indices& i) { return &right(i[0], i[1]); });
  truth.strided("left", "float32", {2, 3, 4}, [&](const Indices& i) { return &left(i[0], i[1], i[2]); });
  truth.strided("fixed", "float32", {3, 2}, [&](const Indices& i) { return &fixed(i[0], i[1]); });
  truth.strided("stepped", "float32", {2, 3}, [&](const Indices& i) { return &stepped(i[0], i[1]); });
  truth.dense("single", "float32", {}, device);
  truth.refused("reversed", "uses layout_reversed");
  truth.refused("skipping", "uses EveryOther");

#if __has_include(<cuda_fp4.h>)
  __nv_fp8_e8m0 scales[2];
  __nv_fp8x2_e8m0 scale_pairs[2];
  __nv_fp4_e2m1 fours[3];
  __nv_fp4x2_e2m1 four_pairs[3];
  __nv_fp4x4_e2m1* four_quads = unreadable<__nv_fp4x4_e2m1>();
  __nv_fp6_e2m3 sixes[2];
  truth.dense("scales", "float8_e8m0fnu", {2}, scales);
  truth.dense("scale_pairs", "float8_e8m0fnu", {2}, scale_pairs, {2});
  truth.dense("fours", "float4_e2m1fn", {3}, fours);
  truth.dense("fours --dtype", "uint8", {3}, fours);
  truth.refused("fours + 1", "one or two to a byte");
  truth.packed("four_pairs", "float4_e2m1fn", {3}, four_pairs, {2});
  truth.packed("four_quads", "float4_e2m1fn", {}, four_quads, {4});
  truth.refused("sixes", "narrow format");
#endif

  stop_here();
  return 0;
}
