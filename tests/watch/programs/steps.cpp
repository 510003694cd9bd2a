// steps COUNT FAULT_STEP [MODE]: at step s element i is s + i, but for element 5 at the fault.
#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmath>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>
#include <vector>

struct Particle {
  double mass;
  int id;
};

float constant[4] = {1, 2, 3, 4};
Particle particles[3];

template <class T>
void checkpoint(const T* values, const T* right, int n, int step) {
  asm volatile("" : : "r"(values), "r"(right), "r"(n), "r"(step) : "memory");
}

// Each step has new memory, and in the mode "growing" a new length.
template <class T>
void one_step(int step, int fault_step, const std::string& mode) {
  const int n = mode == "growing" ? 8 + step : 16;
  std::vector<T> right(n);
  for (int i = 0; i < n; ++i) right[i] = static_cast<T>(step + i);
  std::vector<T> values = right;
  if (step == fault_step) values[5] += mode == "nan" ? NAN : 0.5;
  if (step == fault_step && mode == "nan") values[3] = INFINITY;
  checkpoint(values.data(), right.data(), n, step);
}

void all_steps(int count, int fault_step, const std::string& mode) {
  for (int step = 1; step <= count; ++step) {
    particles[1] = {1.5 * step, step + (step == fault_step)};
    if (mode == "templates" && step % 2 == 0) {
      one_step<double>(step, fault_step, mode);
    } else {
      one_step<float>(step, fault_step, mode);
    }
  }
}

void in_threads(int count, int fault_step) {
  std::vector<std::thread> threads;
  for (int i = 0; i < 8; ++i) threads.emplace_back(all_steps, count, i == 3 ? fault_step : 0, "");
  for (std::thread& thread : threads) thread.join();
}

void in_library(const char* path, int count, int fault_step) {
  auto* function = reinterpret_cast<void (*)(int)>(dlsym(dlopen(path, RTLD_NOW), "late"));
  for (int step = 1; step <= count; ++step) function(step == fault_step);
}

// Before the parent makes its own steps, and without their fault.
void in_child(int count) {
  if (fork() == 0) {
    all_steps(count, 0, "");
    _exit(0);
  }
  wait(nullptr);
}

bool is_rank_zero() {
  for (const char* name : {"RANK", "OMPI_COMM_WORLD_RANK", "SLURM_PROCID"}) {
    if (const char* rank = getenv(name)) return atoi(rank) == 0;
  }
  return false;
}

void before_the_end() {}

int main(int argc, char** argv) {
  const int count = atoi(argv[1]);
  const std::string mode = argc > 3 ? argv[3] : "";
  const int fault_step = mode == "rank" && is_rank_zero() ? 0 : atoi(argv[2]);
  for (int i = 4; i < argc; ++i) printf("argument <%s>\n", argv[i]);
  if (mode == "threads") in_threads(count, fault_step);
  if (mode == "library") in_library(argv[4], count, fault_step);
  if (mode == "child") in_child(count);
  if (mode != "threads" && mode != "library") all_steps(count, fault_step, mode);  // ALL STEPS
  before_the_end();
  if (mode == "handled") signal(SIGUSR1, [](int) {});
  if (mode == "handled") raise(SIGUSR1);
  if (mode == "crash") raise(SIGSEGV);
  if (mode == "trap") raise(SIGTRAP);
  if (mode == "killed") raise(SIGKILL);
  if (mode == "idle") sleep(600);
  puts("FINISHED UNHARMED");
  return mode == "failing" ? 7 : 0;
}
