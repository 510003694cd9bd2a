#include <ATen/core/Tensor.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/quantize_per_tensor.h>
#include <ATen/ops/zeros.h>

#include "truth.hpp"

auto cells(const at::Tensor& t) {
  return [&t](const Indices& i) {
    const auto* address = static_cast<const char*>(t.data_ptr());
    for (std::size_t axis = 0; axis < i.size(); ++axis)
      address += i[axis] * t.stride(axis) * t.element_size();
    return address;
  };
}

at::Tensor two(at::ScalarType type) { return at::zeros({2}, type); }

int main(int, char** argv) {
  Truth truth(argv[1]);

  at::Tensor matrix = at::zeros({3, 4});
  const at::Tensor& reference = matrix;
  at::Tensor sliced = matrix.t().slice(0, 1, 4, 2);
  at::Tensor expanded = matrix.select(0, 1).expand({2, 4});
  at::Tensor single = matrix.select(0, 1).select(0, 2);
  at::Tensor deep = at::zeros({2, 1, 2, 1, 2, 3}).transpose(0, 5);
  at::Tensor empty = at::zeros({0, 3});
  auto accessor = sliced.packed_accessor32<float, 2>();
  truth.strided("matrix", "float32", {3, 4}, cells(matrix));
  truth.strided("reference", "float32", {3, 4}, cells(matrix));
  truth.strided("sliced", "float32", {2, 3}, cells(sliced));
  truth.strided("expanded", "float32", {2, 4}, cells(expanded));
  truth.strided("single", "float32", {}, cells(single));
  truth.strided("deep", "float32", {3, 1, 2, 1, 2, 2}, cells(deep));
  truth.strided("empty", "float32", {0, 3}, cells(empty));
  truth.strided("accessor", "float32", {2, 3}, cells(sliced));

  at::Tensor typed[] = {two(at::kByte),          two(at::kChar), two(at::kShort),    two(at::kInt),
                        two(at::kLong),          two(at::kHalf), two(at::kDouble),   two(at::kComplexFloat),
                        two(at::kComplexDouble), two(at::kBool), two(at::kBFloat16), two(at::kFloat8_e5m2),
                        two(at::kFloat8_e4m3fn)};
  truth.strided("typed[0]", "uint8", {2}, cells(typed[0]));
  truth.strided("typed[1]", "int8", {2}, cells(typed[1]));
  truth.strided("typed[2]", "int16", {2}, cells(typed[2]));
  truth.strided("typed[3]", "int32", {2}, cells(typed[3]));
  truth.strided("typed[4]", "int64", {2}, cells(typed[4]));
  truth.strided("typed[5]", "float16", {2}, cells(typed[5]));
  truth.strided("typed[6]", "float64", {2}, cells(typed[6]));
  truth.strided("typed[7]", "complex64", {2}, cells(typed[7]));
  truth.strided("typed[8]", "complex128", {2}, cells(typed[8]));
  truth.strided("typed[9]", "bool", {2}, cells(typed[9]));
  truth.strided("typed[10]", "bfloat16", {2}, cells(typed[10]));
  truth.strided("typed[11]", "float8_e5m2", {2}, cells(typed[11]));
  truth.strided("typed[12]", "float8_e4m3fn", {2}, cells(typed[12]));

  at::Half halves[2];
  at::BFloat16 brains[2];
  c10::Float8_e4m3fn e4m3[2];
  c10::Float8_e5m2 e5m2[2];
  c10::complex<float> complexes[2];
  truth.dense("halves", "float16", {2}, halves);
  truth.dense("brains", "bfloat16", {2}, brains);
  truth.dense("e4m3", "float8_e4m3fn", {2}, e4m3);
  truth.dense("e5m2", "float8_e5m2", {2}, e5m2);
  truth.dense("complexes", "complex64", {2}, complexes);

  at::Tensor undefined;
  at::Tensor sparse = matrix.to_sparse();
  at::Tensor csr = matrix.to_sparse_csr();
  at::Tensor meta = at::zeros({2}, at::kMeta);
  at::Tensor quantised = at::quantize_per_tensor(matrix, 0.5, 0, at::kQInt8);
  at::Tensor conjugate = two(at::kComplexFloat).conj();
  at::Tensor negated = matrix._neg_view();
  truth.refused("undefined", "undefined tensor");
  truth.refused("sparse", "sparse tensor.*to_dense");
  truth.refused("csr", "sparse tensor");
  truth.refused("meta", "meta tensor");
  truth.refused("quantised", "dequantize");
  truth.refused("conjugate", "resolve_conj");
  truth.refused("negated", "resolve_neg");

  at::Tensor shrunk = at::zeros({8}).slice(0, 4, 8);
  shrunk.storage().set_nbytes(16);
  at::Tensor keyed = at::zeros({2});
  keyed.unsafeGetTensorImpl()->set_python_dispatch(true);
  at::Tensor foreign = at::detail::make_tensor<c10::TensorImpl>(
      c10::Storage(matrix.storage()), c10::DispatchKeySet(c10::DispatchKey::XLA), matrix.dtype());
  at::Tensor trainable = at::zeros({2}).set_requires_grad(true);
  truth.refused("shrunk", "storage has 16 bytes");
  truth.refused("keyed", "Python subclass");
  truth.refused("foreign", "dispatch key XLABit");
  truth.strided("trainable", "float32", {2}, cells(trainable));

#if __has_include(<c10/util/Float4_e2m1fn_x2.h>)
  at::Tensor later[] = {two(at::kUInt16), two(at::kUInt32), two(at::kUInt64)};
  at::Tensor narrow = two(at::kFloat8_e4m3fnuz);
  c10::Float8_e4m3fnuz fnuz[2];
  truth.strided("later[0]", "uint16", {2}, cells(later[0]));
  truth.strided("later[1]", "uint32", {2}, cells(later[1]));
  truth.strided("later[2]", "uint64", {2}, cells(later[2]));
  truth.strided("narrow", "float8_e4m3fnuz", {2}, cells(narrow));
  truth.dense("fnuz", "float8_e4m3fnuz", {2}, fnuz);

  at::Tensor later_scales = two(at::kFloat8_e8m0fnu);
  at::Tensor later_pairs = at::empty({2, 3}, at::kFloat4_e2m1fn_x2).t();
  at::Tensor later_bits = at::empty({2}, at::kBits4x2);
  truth.strided("later_scales", "float8_e8m0fnu", {2}, cells(later_scales));
  truth.packed("later_pairs", "float4_e2m1fn", {6, 2}, later_pairs.data_ptr(), {}, {1, 6});
  truth.refused("later_bits", "has no dtype");
#endif

  stop_here();
  return 0;
}
