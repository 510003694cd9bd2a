// Prints what a program can see of the state that it shares with the libraries in its process. With LOCKSTEP
// and the argument "check", it also calls libgpudiff.
#include <dlfcn.h>
#include <sys/epoll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cfenv>
#include <clocale>
#include <csignal>
#include <cstring>
#include <string>
#include <thread>

#ifdef LOCKSTEP
#include <gpudiff/check.hpp>
#endif

#include "on_double.hpp"

float *d_plain, *d_pool;
std::atomic<int> interruptions;

extern "C" __attribute__((noinline)) void never_stops(int /*i*/) { asm volatile(""); }

void show_state(const char* when) {
  printf("SEEN %s: errno %d, flags %x, rounding %x, traps %x\n", when, errno, fetestexcept(FE_ALL_EXCEPT),
         fegetround(), fegetexcept());
  const char* word = strtok(nullptr, " ");
  printf("SEEN rand %d, random %ld, lrand48 %ld, strtok %s\n", rand(), random(), lrand48(), word);
  const mode_t mask = umask(022);
  printf("SEEN locale %s, umask %o, optind %d\n", setlocale(LC_ALL, nullptr), mask, optind);
  sigset_t blocked;
  pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
  std::string signals;
  for (int number = 1; number < 32; ++number) {
    struct sigaction action {};
    sigaction(number, nullptr, &action);
    signals += sigismember(&blocked, number) ? 'b' : action.sa_handler == SIG_DFL ? '.' : 'h';
  }
  const char* preloaded = getenv("LD_PRELOAD");
  printf("SEEN signals %s, preloaded %s, dlerror %d\n", signals.c_str(), preloaded ? preloaded : "nothing",
         dlerror() != nullptr);
  errno = EDOM;
}

// A debugger that stops every thread to test a condition makes this fail with EINTR.
void wait_for_nothing() {
  epoll_event event{};
  for (const int set = epoll_create(1);;) interruptions += epoll_wait(set, &event, 1, -1) < 0;
}

// Another thread draws all the while, so a state that is saved and restored around our calls would show.
class Drawing {
 public:
  Drawing() {
    initstate_r(2006, bytes_, sizeof bytes_, &twin_);
    srand(2006);
    thread_ = std::jthread([this](const std::stop_token& token) {
      for (int32_t expected = 0; !token.stop_requested(); std::this_thread::yield()) {
        random_r(&twin_, &expected);
        REQUIRE(rand() == expected);
      }
    });
  }

 private:
  char bytes_[128] = {};
  random_data twin_{};
  std::jthread thread_;
};

void check([[maybe_unused]] const char* mode) {
#ifdef LOCKSTEP
  const float not_finite[] = {NAN, INFINITY, 0.1F};
  if (strcmp(mode, "check") == 0) gpudiff::check({{"pool", d_pool, kCount}, {"odd", not_finite, 3}});
#endif
}

int main(int /*argc*/, char** argv) {
  static char words[] = "one two three four five";
  strtok(words, " ");
  srand48(7);
  feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW);
  fesetround(FE_UPWARD);
  {
    const Drawing drawing;
    CUcontext own = nullptr;
    REQUIRE(cuInit(0) == 0 && cuCtxCreate_v2(&own, 0, 0) == 0);
    d_plain = upload(allocate());
    d_pool = upload(allocate(kCount, true));
    check(argv[1]);
  }
  srand(2006);
  errno = EDOM;
  show_state("at the start");
  stop_here();
  check(argv[1]);
  show_state("after the stop");
  // ZeroMQ then plans to reconnect, on its own thread.
  if (getenv("PARTNER_ENDS")) {
    puts("WAITING");
    fflush(stdout);
    getchar();
    usleep(100000);
    errno = EDOM;
  }
  show_state("at the end");

  std::thread(wait_for_nothing).detach();
  usleep(50000);
  for (int i = 0; i < 50; ++i) never_stops(i);
  printf("SEEN contexts %d\nINTERRUPTED %d\n", double_contexts_made(), interruptions.load());
  return finish();
}
