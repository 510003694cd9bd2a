// Only for its CUDA backend does Thrust put its classes in a namespace that names the release.
#include <thrust/complex.h>
#include <thrust/device_ptr.h>
#include <thrust/host_vector.h>

#include "truth.hpp"

int main(int, char** argv) {
  Truth truth(argv[1]);

  THRUST_NS_QUALIFIER::host_vector<THRUST_NS_QUALIFIER::complex<float>> host(3);
  THRUST_NS_QUALIFIER::device_ptr<float> pointer(unreadable<float>());
  truth.dense("host", "complex64", {3}, host.data());
  truth.pointer("pointer", "float32", pointer.get());

  stop_here();
  return 0;
}
