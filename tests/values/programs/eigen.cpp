#include <Eigen/Core>

#include "truth.hpp"

using namespace Eigen;

template <class M>
auto cells(const M& m) {
  return [&m](const Indices& i) { return m.data() + i[0] * m.rowStride() + i[1] * m.colStride(); };
}

template <class V>
auto items(const V& v) {
  return [&v](const Indices& i) { return v.data() + i[0] * v.innerStride(); };
}

int main(int, char** argv) {
  Truth truth(argv[1]);

  MatrixXf dynamic(4, 5);
  Matrix<double, Dynamic, 3, RowMajor> row_major(2, 3);
  Matrix<int, 2, 3> fixed;
  Matrix<float, Dynamic, Dynamic, 0, 4, 4> bounded(2, 3);
  MatrixXf one_column(3, 1);
  MatrixXd empty;
  ArrayXXcf array(2, 2);
  VectorXd vector(3);
  RowVector4f row_vector;
  truth.strided("dynamic", "float32", {4, 5}, cells(dynamic));
  truth.strided("row_major", "float64", {2, 3}, cells(row_major));
  truth.strided("fixed", "int32", {2, 3}, cells(fixed));
  truth.strided("bounded", "float32", {2, 3}, cells(bounded));
  truth.strided("one_column", "float32", {3, 1}, cells(one_column));
  truth.strided("empty", "float64", {0, 0}, cells(empty));
  truth.strided("array", "complex64", {2, 2}, cells(array));
  truth.strided("vector", "float64", {3}, items(vector));
  truth.strided("row_vector", "float32", {4}, items(row_vector));

  float* device = unreadable<float>();
  Map<const MatrixXf> map(device, 2, 3);
  Map<Matrix<float, 2, 3, RowMajor>> fixed_map(device);
  Map<MatrixXf, 0, OuterStride<>> leading(device, 2, 3, OuterStride<>(8));
  Map<MatrixXf, 0, InnerStride<2>> alternate(device, 2, 3);
  Map<Matrix<float, Dynamic, Dynamic, RowMajor>, 0, Stride<Dynamic, Dynamic>> stepped(
      device, 2, 3, Stride<Dynamic, Dynamic>(20, 3));
  Map<RowVectorXf, 0, InnerStride<>> stepped_vector(device, 3, InnerStride<>(4));
  truth.strided("map", "float32", {2, 3}, cells(map));
  truth.strided("fixed_map", "float32", {2, 3}, cells(fixed_map));
  truth.strided("leading", "float32", {2, 3}, cells(leading));
  truth.strided("alternate", "float32", {2, 3}, cells(alternate));
  truth.strided("stepped", "float32", {2, 3}, cells(stepped));
  truth.strided("stepped_vector", "float32", {3}, items(stepped_vector));

  auto block = dynamic.block(1, 2, 2, 3);
  auto row = dynamic.row(1);
  auto segment = vector.tail(2);
  auto transposed = block.transpose();
  Ref<const MatrixXf> ref = block;
  auto sum = dynamic + dynamic;
  truth.strided("block", "float32", {2, 3}, cells(block));
  truth.strided("row", "float32", {5}, items(row));
  truth.strided("segment", "float64", {2}, items(segment));
  truth.strided("transposed", "float32", {3, 2}, cells(transposed));
  truth.strided("ref", "float32", {2, 3}, cells(ref));
  truth.refused("sum", "CwiseBinaryOp is not plainly");

  auto inner_block = block.block(1, 1, 1, 2);
  auto wrapped = dynamic.array().block(1, 1, 2, 2);
  auto of_transposed = dynamic.transpose().block(1, 1, 3, 2);
  auto of_diagonal = dynamic.diagonal().segment(1, 2);
  auto of_sum = sum.block(0, 0, 2, 2);
  truth.strided("inner_block", "float32", {1, 2}, cells(inner_block));
  truth.strided("wrapped", "float32", {2, 2}, cells(wrapped));
  truth.strided("of_transposed", "float32", {3, 2}, cells(of_transposed));
  truth.refused("of_diagonal", "Diagonal is laid out in a way that gpudiff does not know");
  truth.refused("of_sum", "Block is laid out in a way that gpudiff does not know");

  MatrixXf resized(4, 4);
  auto stale = resized.block(0, 0, 2, 2);
  resized.resize(8, 2);
  truth.refused("stale", "not that of the matrix");

#if EIGEN_VERSION_AT_LEAST(3, 4, 0)
  Matrix<half, Dynamic, 1> halves(2);
  Matrix<bfloat16, Dynamic, 1> brains(2);
  truth.strided("halves", "float16", {2}, items(halves));
  truth.strided("brains", "bfloat16", {2}, items(brains));

  MatrixXf thirty(3, 10);
  auto reshaped = thirty.reshaped(5, 6);
  auto reshaped_block = thirty.reshaped(5, 6).block(1, 1, 2, 2);
  auto reshaped_rows = row_major.reshaped<RowMajor>(3, 2);
  auto reshaped_flat = thirty.reshaped();
  auto reshaped_across = thirty.reshaped<RowMajor>(5, 6);
  Map<VectorXf, 0, InnerStride<2>> gaps(device, 4);
  auto reshaped_gaps = gaps.reshaped(2, 2);
  truth.strided("reshaped", "float32", {5, 6}, cells(reshaped));
  truth.strided("reshaped_block", "float32", {2, 2}, cells(reshaped_block));
  truth.strided("reshaped_rows", "float64", {3, 2}, cells(reshaped_rows));
  truth.strided("reshaped_flat", "float32", {30}, items(reshaped_flat));
  truth.refused("reshaped_across", "does not know");
  truth.refused("reshaped_gaps", "releases differ");
#endif

  stop_here();
  return 0;
}
