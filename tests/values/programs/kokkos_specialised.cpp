// Views that the packaged builds of Kokkos cannot make, since those lack CUDA and Sacado.
// These classes have the members that the real ones have.
#include "truth.hpp"

namespace Kokkos {
struct LayoutLeft;

template <std::size_t... Extents>
struct ViewDimension {
  std::size_t N0;
};

template <class Dimension, class Layout>
struct ViewOffset {
  Dimension m_dim;
};

struct RandomAccessMapping {
  struct CudaLDGFetch {
    const float* m_ptr;
  } m_impl_handle;
  ViewOffset<ViewDimension<0>, LayoutLeft> m_impl_offset;
};

struct DerivativeMapping {
  float* m_impl_handle;
  ViewOffset<ViewDimension<0>, LayoutLeft> m_impl_offset;
  unsigned m_fad_size;
};

template <class Mapping>
struct View {
  Mapping m_map;
};
}  // namespace Kokkos

int main(int, char** argv) {
  Truth truth(argv[1]);

  Kokkos::View<Kokkos::RandomAccessMapping> random_access{{{unreadable<float>()}, {{5}}}};
  Kokkos::View<Kokkos::DerivativeMapping> derivatives{{unreadable<float>(), {{5}}, 2}};
  truth.dense("random_access", "float32", {5}, unreadable<float>());
  truth.refused("derivatives", "it also has m_fad_size");

  stop_here();
  return 0;
}
