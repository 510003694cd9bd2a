// A program that exports a ZeroMQ of its own, which the helper must not call.
#include "on_double.hpp"

extern "C" void* zmq_ctx_new() {
  REQUIRE(!"the helper called the program's ZeroMQ");
  return nullptr;
}

float* d_pool;

int main() {
  start_cuda();
  d_pool = upload(allocate(kCount, true));
  stop_here();
  return finish();
}
