#include <Kokkos_Core.hpp>

#include "truth.hpp"

using namespace Kokkos;

template <class V>
auto cells(const V& v) {
  return [&v](const Indices& i) {
    const auto* address = v.data();
    for (std::size_t axis = 0; axis < i.size(); ++axis) address += i[axis] * v.stride(axis);
    return address;
  };
}

int main(int, char** argv) {
  Truth truth(argv[1]);
  ScopeGuard kokkos;

  View<double*, HostSpace> line("line", 5);
  View<float***, LayoutRight, HostSpace> right("right", 2, 3, 4);
  View<float** [2], LayoutLeft, HostSpace> left("left", 4, 3);
  View<int[2][3], HostSpace> fixed("fixed");
  View<complex<double>, HostSpace> single("single");
  View<float**, LayoutLeft, HostSpace> padded_left(view_alloc("padded_left", AllowPadding), 131, 2);
  View<float**, LayoutRight, HostSpace> padded_right(view_alloc("padded_right", AllowPadding), 2, 131);
  View<const float**, HostSpace, MemoryUnmanaged> unmanaged(unreadable<float>(), 2, 3);
  View<double*, HostSpace, MemoryTraits<Atomic>> atomic = line;
  View<const double*, HostSpace, MemoryTraits<RandomAccess>> random_access = line;
  View<float**, HostSpace> empty;
  auto part = subview(left, make_pair(1, 3), ALL, 1);
  auto slab = subview(right, ALL, make_pair(1, 3), ALL);
  auto stepped = subview(right, ALL, ALL, 2);
  truth.strided("line", "float64", {5}, cells(line));
  truth.strided("right", "float32", {2, 3, 4}, cells(right));
  truth.strided("left", "float32", {4, 3, 2}, cells(left));
  truth.strided("fixed", "int32", {2, 3}, cells(fixed));
  truth.dense("single", "complex128", {}, single.data());
  truth.strided("padded_left", "float32", {131, 2}, cells(padded_left));
  truth.strided("padded_right", "float32", {2, 131}, cells(padded_right));
  truth.strided("unmanaged", "float32", {2, 3}, cells(unmanaged));
  truth.dense("atomic", "float64", {5}, line.data());
  truth.dense("random_access", "float64", {5}, line.data());
  truth.strided("empty", "float32", {0, 0}, cells(empty));
  truth.strided("part", "float32", {2, 3}, cells(part));
  truth.strided("slab", "float32", {2, 2, 4}, cells(slab));
  truth.strided("stepped", "float32", {2, 3}, cells(stepped));

  stop_here();
  return 0;
}
