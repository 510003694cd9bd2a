// Built with plain -g, which leaves the definition of c10::TensorImpl to a library without debug information.
#include <ATen/core/TensorBase.h>

#include "truth.hpp"

int main(int, char** argv) {
  Truth truth(argv[1]);
  at::TensorBase tensor;
  truth.refused("tensor", "-femit-class-debug-always");
  stop_here();
  return 0;
}
