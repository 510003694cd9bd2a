// Built with -O2, so that variables live in registers or nowhere.
#include "truth.hpp"

struct Sized {
  float* data;
  long size;
};

// Opaque to the optimiser, and to the debugger's recovery of values from call sites.
__attribute__((noinline)) long opaque(long x) {
  asm volatile("" : "+r"(x));
  return x;
}

int main(int, char** argv) {
  Truth truth(argv[1]);
  truth.refused("gone", "optimised out");
  truth.refused("gone_number @", "optimised out");
  truth.refused("half_gone", "optimised out");
  truth.refused("counter", "no address");
  truth.pointer("kept", "float32", unreadable<float>());
  truth.dense("in_registers", "float32", {3}, unreadable<float>());

  const long address = reinterpret_cast<long>(unreadable<float>());
  float* gone = reinterpret_cast<float*>(opaque(address));
  long gone_number = opaque(1);
  float* kept = reinterpret_cast<float*>(opaque(address));
  Sized half_gone{kept, opaque(2)};
  long counter = opaque(3);
  Sized in_registers{kept, counter};
  opaque(0);
  stop_here();
  asm volatile("" : : "r"(kept), "r"(counter));
  return 0;
}
