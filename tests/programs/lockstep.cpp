// One side of lockstep on the host, in the scene that its first argument names. A second is the number of
// steps that come before it.
#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cmath>
#include <csignal>
#include <cstring>
#include <gpudiff/check.hpp>
#include <memory>
#include <thread>

#include "planted.hpp"

namespace {

void show(const gpudiff::Result& result) {
  puts(result.json.c_str());
  fflush(stdout);
}

// At each step, a[i] is i + step and b is its last four. One element is wrong at `faulty`.
void steps(int count, int faulty) {
  for (int step = 1; step <= count; ++step) {
    std::vector<float> a = ramp();
    for (float& value : a) value += static_cast<float>(step);
    if (step == faulty) a[500] += 5;
    show(gpudiff::check({{"a", a}, {"b", a.data() + kCount - 4, 4}}));
  }
}

void forms() {
  enum class Colour : uint8_t { red, green };
  const int16_t plain[] = {1, 2, 3, 4, 5, 6};
  const std::array<Colour, 2> colours{Colour::green, Colour::red};
  const std::vector<std::complex<double>> complex{{1, 2}};
  const auto owned = std::make_unique<uint64_t[]>(2);
  const struct { float x, y; } points[] = {{1, 2}, {3, 4}};
  const bool flag = true;
  const size_t rows = 2;
  show(gpudiff::check({{"plain", plain},
                       {"shaped", plain, {rows, 3}},
                       {"transposed", plain, {3, rows}, {1, 3}},
                       {"colours", colours},
                       {"complex", complex},
                       {"owned", owned, 2},
                       {"points", points, "float32", {2, 2}},
                       {"flag", &flag, 1},
                       {"empty", std::vector<double>()}}));
}

void disagreements() {
  const std::vector<float> a = ramp();
  show(gpudiff::check({{"a", a}, {"ours", a}}));
  show(gpudiff::check({{"a", a, kCount - 1}}));
  show(gpudiff::check({{"a", a}}));
  show(gpudiff::check({{"a", a, kCount + 1}}));
  show(gpudiff::check({{"a", static_cast<float*>(nullptr), kCount}}));
  show(gpudiff::check({{"a", a.data(), -1}}));
  show(gpudiff::check({{"a", a.data(), "float31", kCount}}));
  show(gpudiff::check({{"a", a}, {"a", a}}));
  gpudiff::Options loose;
  loose.mixed_dtypes = true;
  loose.atol = 5;
  show(gpudiff::check({{"a", planted()}}, loose));
}

void low_precision() {
  std::vector<float> a(kCount);
  for (size_t i = 0; i < a.size(); ++i) a[i] = std::sin(static_cast<float>(i));
  gpudiff::Options options;
  show(gpudiff::check({{"a", a}}, options));
  options.ignore_rounding = true;
  show(gpudiff::check({{"a", a}}, options));
  options = {};
  options.truth_factor = 2;
  for (int i = 0; i < 2; ++i) show(gpudiff::check({{"a", a}}, options));
}

void publishing() {
  std::vector<float> live = ramp();
  REQUIRE(gpudiff::publish("grid", live.data(), {32, 32}) && gpudiff::publish("gone", live));
  REQUIRE(!gpudiff::publish("null", static_cast<float*>(nullptr), 4));
  gpudiff::withdraw("gone");
  live[33] = -1;
  puts("published");
  fflush(stdout);
  gpudiff::serve();
}

// It is made before the first check, and so destroyed after whatever that has made.
struct Last {
  bool checks = false;
  ~Last() {
    if (checks) steps(2, 2);
  }
} last;

// Children that know nothing of gpudiff exit while a thread is inside it.
void forking() {
  std::atomic<bool> done = false;
  std::thread busy([&] {
    while (!done) gpudiff::withdraw("absent");
  });
  for (int i = 0; i < 100; ++i) {
    if (fork() == 0) {
      alarm(20);
      exit(0);
    }
    int status = -1;
    REQUIRE(wait(&status) > 0 && status == 0);
  }
  done = true;
  busy.join();
}

std::string signal_state() {
  std::string state;
  sigset_t blocked;
  pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
  for (int number = 1; number < 32; ++number) {
    struct sigaction action {};
    sigaction(number, nullptr, &action);
    state += std::to_string(reinterpret_cast<uintptr_t>(action.sa_handler) + sigismember(&blocked, number));
  }
  return state;
}

}  // namespace

int main(int argc, char** argv) {
  const std::string scene = argv[1];
  const std::string signals = signal_state();
  const std::vector<float> local = ramp();
  if (scene == "lending") REQUIRE(gpudiff::publish("local", local));
  if (argc > 2) steps(atoi(argv[2]), argc > 3 ? atoi(argv[3]) : 0);
  last.checks = scene == "destructor";
  if (scene == "forking") forking();
  if (scene == "closing") closefrom(3);
  if (scene == "killed") raise(SIGKILL);
  if (scene == "trapped") raise(SIGTRAP);
  if (scene == "forms") forms();
  if (scene == "disagreements") disagreements();
  if (scene == "low_precision") low_precision();
  if (scene == "publishing") publishing();
  REQUIRE(signal_state() == signals && !dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD));
  return finish();
}
