// Copies, fills and launches around one buffer, on the driver double. Its kernels have no PTX.
#include <unistd.h>

#include <cstring>
#include <string>

#include "double_kernels.hpp"
#include "on_double.hpp"

struct Particle {
  int id;
  double mass;
};

float* hidden_pointer;

void set_one(float* y, int at, float value) { double_host(y)[at] = value; }
void set_hidden(int at) { double_host(hidden_pointer)[at] = 9; }
void weigh(Particle* particles) { double_host(particles)[2].mass = 1.5; }

extern "C" __attribute__((noinline)) void on_the_way() { asm volatile(""); }

// True from the second run on.
bool has_run_before(const char* marker) {
  if (access(marker, F_OK) == 0) return true;
  fclose(fopen(marker, "w"));
  return false;
}

int main(int count, char** words) {
  const std::string mode = count > 1 ? words[1] : "";
  const bool is_later_run = count > 2 && has_run_before(words[2]);
  if (mode == "ends" && is_later_run) return 0;
  start_cuda();
  const int rows = 4, columns = 8;
  const CUdeviceptr other = allocate(mode == "resized" && is_later_run ? 1 : 64);
  const CUdeviceptr base = allocate(rows * columns + (mode == "resized" && is_later_run));
  float* const d_y = hidden_pointer = reinterpret_cast<float*>(base);
  float* const d_untouched = reinterpret_cast<float*>(allocate(8));
  auto* const d_particles = reinterpret_cast<Particle*>(allocate(16));
  float h_y[rows][columns] = {};
  const CUfunction set = double_kernel("_Z7set_onePfif", set_one);
  const CUfunction hide = double_kernel("_Z10set_hiddeni", set_hidden);

  REQUIRE(cuMemsetD8(base, 0, sizeof h_y) == 0);  // FILL
  REQUIRE(cuMemsetD8(address_of(d_particles), 0, 4 * sizeof(Particle)) == 0);
  on_the_way();
  DOUBLE_LAUNCH(set, nullptr, d_y, 10, 2.5F);  // FIRST
  DOUBLE_LAUNCH(set, nullptr, reinterpret_cast<float*>(other), 10, 1.0F);
  const float seven = 7;
  REQUIRE(cuMemcpyHtoD(address_of(d_y + 10), &seven, sizeof seven) == 0);                   // COPY
  DOUBLE_LAUNCH(set, nullptr, d_y, 10, mode == "changes" && is_later_run ? -1.0F : -3.0F);  // LAST
  DOUBLE_LAUNCH(hide, nullptr, 11);
  DOUBLE_LAUNCH(double_kernel("_Z5weighP8Particle", weigh), nullptr, d_particles);
  for (int step = 1; mode == "long" && step <= 5000; ++step)
    DOUBLE_LAUNCH(set, nullptr, d_y, 12, 1.0F * step);
  REQUIRE(cuMemcpyDtoH(h_y, base, sizeof h_y) == 0);
  stop_here();  // STOP
  DOUBLE_LAUNCH(set, nullptr, d_y, 10, 100.0F);
  stop_here();
  puts(d_untouched ? "FINISHED UNHARMED" : "");
}
