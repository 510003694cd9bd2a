// Built for Thrust's host backend, where a device_vector needs no GPU, and by nvcc for a real one.
#include <thrust/complex.h>
#include <thrust/device_vector.h>
#include <thrust/host_vector.h>
#include <thrust/universal_vector.h>

#include "truth.hpp"

template <class T>
struct PooledVector {
  thrust::device_ptr<T> _ptr;
  std::size_t _size, _capacity;
};

int main(int, char** argv) {
  Truth truth(argv[1]);

  thrust::device_vector<float> device(5);
  device.reserve(9);
  thrust::device_vector<int> empty;
  thrust::host_vector<thrust::complex<double>> host(3);
  thrust::universal_vector<short> universal(2);
  thrust::device_ptr<const float> pointer = device.data() + 1;
  auto iterator = device.begin() + 2;
  auto backwards = device.rbegin();
  PooledVector<float> pooled{device.data(), 4, 9};

  const float* data = thrust::raw_pointer_cast(device.data());
  truth.dense("device", "float32", {5}, data);
  truth.dense("empty", "int32", {0}, data);
  truth.dense("host", "complex128", {3}, host.data());
  truth.dense("universal", "int16", {2}, thrust::raw_pointer_cast(universal.data()));
  truth.pointer("pointer", "float32", data + 1);
  truth.pointer("iterator", "float32", data + 2);
  truth.dense("pooled", "float32", {4}, data);
  truth.refused("backwards", "reverse_iterator is not plainly");

  stop_here();
  return 0;
}
