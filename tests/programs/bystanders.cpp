// Programs that a careless call from the debugger would disturb. The argument names one.
#include <sys/time.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <chrono>
#include <condition_variable>
#include <csignal>
#include <map>
#include <mutex>
#include <string>
#include <thread>

#include "on_double.hpp"

using namespace std::chrono_literals;

float *d_plain, *d_pool;
volatile long progress;
std::atomic<bool> done;

void advance(int /*signal*/ = 0) { __atomic_add_fetch(&progress, 1, __ATOMIC_RELAXED); }

void many_threads() {
  std::vector<std::jthread> threads;
  threads.reserve(200);
  for (int i = 0; i < 200; ++i) {
    threads.emplace_back([i] {
      // Floating-point registers must survive too.
      double sum = 0;
      long count = 0;
      for (; !done; ++count, sum += 0.5) {
        advance();
        if (i > 0) usleep(20000);
      }
      REQUIRE(sum == 0.5 * static_cast<double>(count));
    });
  }
  stop_here();
  done = true;
}

void sleep_whole() {
  const auto start = std::chrono::steady_clock::now();
  const timespec length{1, 0};
  REQUIRE(nanosleep(&length, nullptr) == 0);
  REQUIRE(std::chrono::steady_clock::now() - start >= 1s);
}

void blocked_threads() {
  int ends[2];
  REQUIRE(pipe(ends) == 0);
  std::mutex mutex;
  std::condition_variable changed;
  const std::jthread sleeper(sleep_whole);
  const std::jthread reader([&] {
    char byte = 0;
    REQUIRE(read(ends[0], &byte, 1) == 1 && byte == 'x');
  });
  const std::jthread waiter([&] {
    std::unique_lock lock(mutex);
    changed.wait(lock, [] { return done.load(); });
  });
  usleep(100000);
  stop_here();
  REQUIRE(write(ends[1], "x", 1) == 1);
  const std::scoped_lock lock(mutex);
  done = true;
  changed.notify_all();
}

// The thread that makes the call is itself in the middle of a sleep.
void interrupted_sleep() {
  const std::jthread interrupter([main = pthread_self()] {
    usleep(100000);
    pthread_kill(main, SIGINT);
  });
  sleep_whole();
}

void timers() {
  signal(SIGALRM, advance);
  const itimerval often{{0, 5000}, {0, 5000}};
  setitimer(ITIMER_REAL, &often, nullptr);
  const std::jthread other([] {
    while (!done) usleep(1000);
  });
  stop_here();
  for (const long before = progress; progress < before + 3;) usleep(1000);
  done = true;
}

void pending_signal() {
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, SIGURG);
  signal(SIGURG, advance);
  pthread_sigmask(SIG_BLOCK, &set, nullptr);
  kill(getpid(), SIGURG);
  stop_here();
  REQUIRE(progress == 0);
  pthread_sigmask(SIG_UNBLOCK, &set, &set);
  REQUIRE(progress == 1 && !sigismember(&set, SIGTERM));
}

void error_number() {
  errno = EDOM;
  stop_here();
  REQUIRE(errno == EDOM);
}

void simultaneous_hits() {
  std::atomic<int> ready = 0;
  const auto hit = [&] {
    for (int round = 1; round <= 10; ++round) {
      for (++ready; ready < 2 * round;) {
      }
      stop_here();
    }
  };
  const std::jthread other(hit);
  hit();
}

// It maps memory with its lock taken.
void inside_malloc() {
  stop_here();
  void* volatile large = malloc(size_t{1} << 28);
  free(large);
}

int main(int /*argc*/, char** argv) {
  start_cuda();
  d_plain = upload(allocate());
  d_pool = upload(allocate(kCount, true));
  const std::map<std::string, void (*)()> cases = {{"many", many_threads},
                                                   {"blocked", blocked_threads},
                                                   {"sleeping", interrupted_sleep},
                                                   {"timers", timers},
                                                   {"pending", pending_signal},
                                                   {"errno", error_number},
                                                   {"simultaneous", simultaneous_hits},
                                                   {"malloc", inside_malloc}};
  cases.at(argv[1])();
  return finish();
}
