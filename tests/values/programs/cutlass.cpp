#include <cutlass/array.h>
#include <cutlass/complex.h>
#include <cutlass/numeric_types.h>

#include "truth.hpp"

int main(int, char** argv) {
  Truth truth(argv[1]);

  cutlass::half_t halves[2];
  cutlass::bfloat16_t brains[2];
  cutlass::float_e4m3_t e4m3[2];
  cutlass::float_e5m2_t e5m2[2];
  cutlass::complex<float> complexes[2];
  cutlass::tfloat32_t truncated[2];
  cutlass::Array<cutlass::half_t, 8> packed[2];
  cutlass::int4b_t nibbles[2];
  truth.dense("halves", "float16", {2}, halves);
  truth.dense("brains", "bfloat16", {2}, brains);
  truth.dense("e4m3", "float8_e4m3fn", {2}, e4m3);
  truth.dense("e5m2", "float8_e5m2", {2}, e5m2);
  truth.dense("complexes", "complex64", {2}, complexes);
  cutlass::uint4b_t* weights = unreadable<cutlass::uint4b_t>();
  cutlass::int2b_t* pairs_of_bits = unreadable<cutlass::int2b_t>();
  truth.dense("nibbles", "int4", {2}, nibbles);
  truth.packed("weights", "uint4", {}, weights);
  truth.refused("pairs_of_bits", "narrow format");
  truth.refused("truncated", "narrow format");
  truth.refused("packed", "packs narrow numbers");
#if __has_include(<cutlass/float_subbyte.h>)
  cutlass::float_e2m1_t e2m1[2];
  cutlass::float_ue8m0_t scales[2];
  truth.dense("e2m1", "float4_e2m1fn", {2}, e2m1);
  truth.packed("e2m1 + 1", "float4_e2m1fn", {}, e2m1 + 1);
  truth.dense("scales", "float8_e8m0fnu", {2}, scales);
#endif

  stop_here();
  return 0;
}
