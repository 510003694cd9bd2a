// Classes that gpudiff has never heard of, and those that own_classes.py describes.
#include <memory>
#include <string>
#include <vector>

#include "truth.hpp"

struct Pool {
  std::size_t used;
};
template <class T>
struct Pooled {
  Pool* _pool;
  T* _ptr;
  std::size_t _size, _capacity;
  int device_id;
  bool owns;
};
struct Storage {
  std::unique_ptr<double[]> m_data;
};
struct Inherited : Storage {
  virtual ~Inherited() = default;
  std::string name;
  int mNumElements;
};
struct Grid {
  float* data;
  int rows, cols;
};
struct Padded {
  float* data;
  int size, ld;
};
struct Mirrored {
  float *host, *device;
  int n;
};
struct MirroredStructs {
  Pool *host, *device;
  int n;
};
struct Map {
  float* m_data;
  int m_rows, m_cols;
};
struct Bytes {
  float* data;
  std::size_t bytes;
};
struct Untyped {
  void* data;
  std::size_t size;
};
struct Shaped {
  float* data;
  int size;
  int strides[2];
};
struct Wrapper {
  std::vector<float> values;
};
// Eigen has a class of this name too, and device code would not show the namespace.
struct Matrix {
  float* data;
  int n;
};

namespace mylib {
template <class T>
struct Image {
  T* pixels;
  int height, width, ld;
};
struct Columns {
  std::vector<double> storage;
  int rows, cols;
};
struct Blob {
  void* base;
  long start, count, step_bytes;
};
struct RingOfFour {
  short* slots;
};
struct Mistyped {
  float* data;
};
struct Unwrapped {
  float* data;
};
struct Half {
  std::uint16_t bits;
};
}  // namespace mylib

int main(int, char** argv) {
  Truth truth(argv[1]);
  float* device = unreadable<float>();
  Pool pool{};

  Pooled<float> pooled{&pool, device, 3, 8, 0, true};
  Pooled<float> overfull{&pool, device, 9, 8, 0, true};
  Pooled<float> unused{};
  Inherited inherited;
  inherited.m_data = std::make_unique<double[]>(2);
  inherited.mNumElements = 2;
  Matrix namesake{device, 4};
  Matrix negative{device, -1};
  truth.dense("pooled", "float32", {3}, device);
  truth.dense("pooled @", "float32", {3}, device);
  truth.dense("unused", "float32", {0}, device);
  truth.dense("inherited", "float64", {2}, inherited.m_data.get());
  truth.dense("namesake", "float32", {4}, device);
  truth.refused("overfull", "size 9 exceeds its capacity 8");
  truth.refused("negative", "negative extent");

  Grid grid{device, 2, 3};
  Padded padded{device, 2, 4};
  Mirrored mirrored{device, device, 2};
  MirroredStructs mirrored_structs{&pool, &pool, 1};
  Map map{device, 2, 3};
  Bytes bytes{device, 8};
  Untyped untyped{device, 8};
  Shaped shaped{device, 4, {1, 2}};
  Wrapper wrapper;
  truth.refused("grid", "data: data; for the extent: rows, cols.*grid.data@N.*@container");
  truth.refused("grid @", "rows, cols");
  truth.refused("padded", "extent: size, ld");
  truth.refused("mirrored", "data: host, device; for the extent: n");
  truth.refused("mirrored_structs", "data: host, device");
  truth.refused("map", "extent: m_rows, m_cols");
  truth.refused("bytes", "extent: bytes");
  truth.refused("untyped", "not plainly");
  truth.refused("shaped", "not plainly");
  truth.refused("wrapper", "as in wrapper.values,");

  mylib::Image<float> image{device, 2, 3, 8};
  auto* image_pointer = &image;
  mylib::Columns columns{std::vector<double>(6), 2, 3};
  mylib::Columns too_many{std::vector<double>(6), 3, 3};
  mylib::Blob blob{device, 10, 3, -4};
  mylib::RingOfFour ring{unreadable<short>()};
  mylib::Mistyped mistyped{device};
  mylib::Unwrapped unwrapped{device};
  mylib::Half halves[2] = {};
  auto pixel = [&](const Indices& i) { return device + i[0] * image.ld + i[1]; };
  truth.strided("image", "float32", {2, 3}, pixel);
  truth.strided("*image_pointer", "float32", {2, 3}, pixel);
  truth.strided("columns", "float64", {2, 3},
                [&](const Indices& i) { return &columns.storage[i[0] + 2 * i[1]]; });
  truth.strided("blob", "bfloat16", {3},
                [&](const Indices& i) { return unreadable<short>() + 10 - 2 * i[0]; });
  truth.dense("ring", "int16", {4}, ring.slots);
  truth.dense("halves", "float16", {2}, halves);
  truth.refused("too_many", "does not fit its storage of 48 bytes");
  truth.refused("mistyped", "no member named dta");
  truth.refused("unwrapped", "must return view");

  stop_here();
  return 0;
}
