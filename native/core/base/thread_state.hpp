// What libc keeps for each thread, and a program can see.
#pragma once

#include <cerrno>
#include <cfenv>

namespace gpudiff {

// For a call from the user's code into ours. We compute with NaNs, so the program's traps must not fire, and
// its rounding mode must not change a verdict. Afterwards it finds its errno and its exception flags again.
class ThreadStateKept {
 public:
  ThreadStateKept() {
    fegetenv(&floating_point_);
    fesetenv(FE_DFL_ENV);
  }
  ThreadStateKept(const ThreadStateKept&) = delete;
  ThreadStateKept& operator=(const ThreadStateKept&) = delete;
  ~ThreadStateKept() {
    fesetenv(&floating_point_);
    errno = error_;
  }

 private:
  int error_ = errno;
  fenv_t floating_point_{};
};

}  // namespace gpudiff
