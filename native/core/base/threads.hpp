// Threads that live in someone else's process.
#pragma once

#include <pthread.h>

#include <csignal>
#include <functional>
#include <thread>

namespace gpudiff {

// The plugin tells our threads from the user's by these; see threads.py.
constexpr const char* kThreadName = "gpudiff:helper";
constexpr int kZmqThreadPrefix = 7171;

// A new thread inherits the mask, so it never takes a signal that was meant for the program.
class SignalsBlocked {
 public:
  SignalsBlocked() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before_);
  }
  SignalsBlocked(const SignalsBlocked&) = delete;
  SignalsBlocked& operator=(const SignalsBlocked&) = delete;
  ~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

inline std::thread start_quiet_thread(std::function<void()> body) {
  const SignalsBlocked blocked;
  std::thread thread(std::move(body));
  pthread_setname_np(thread.native_handle(), kThreadName);
  return thread;
}

}  // namespace gpudiff
