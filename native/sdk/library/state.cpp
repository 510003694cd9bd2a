#include "sdk/library/state.hpp"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>

#include "core/base/error.hpp"
#include "core/cuda/contexts.hpp"

namespace gpudiff::library {
namespace {

std::atomic<State*> current;

ino_t inode_of(const Descriptor& file) {
  struct stat status {};
  return fstat(file.get(), &status) == 0 ? status.st_ino : 0;
}

void note_status(int status, void* /*unused*/) {
  if (State* it = State::if_made()) it->exit_status = status;
}

}  // namespace

State::State()
    : owner_(getpid()),
      sentinel_(memfd_create("gpudiff", MFD_CLOEXEC)),
      sentinel_inode_(inode_of(sentinel_)) {
  cuda::forbid_new_contexts();
  on_exit(note_status, nullptr);
}

State* State::if_made() {
  State* const it = current;
  return it && it->owner_ == getpid() ? it : nullptr;
}

State& State::get() {
  State* seen = current;
  if (seen && seen->owner_ == getpid()) return *seen;
  std::unique_ptr<State> made(new State);
  return current.compare_exchange_strong(seen, made.get()) ? *made.release() : *seen;
}

Publisher* State::started_publisher() {
  const std::scoped_lock lock(starting);
  return publisher.get();
}

bool State::has_its_descriptors() const { return sentinel_ && inode_of(sentinel_) == sentinel_inode_; }

// exit() would destroy a thread_local before the program's globals.
Texts& texts_of_this_thread() {
  static const pthread_key_t key = [] {
    pthread_key_t made = 0;
    errno = pthread_key_create(&made, [](void* texts) { delete static_cast<Texts*>(texts); });
    if (errno != 0) throw_errno("cannot keep a result for each thread");
    return made;
  }();
  if (void* texts = pthread_getspecific(key)) return *static_cast<Texts*>(texts);
  auto texts = std::make_unique<Texts>();
  errno = pthread_setspecific(key, texts.get());
  if (errno != 0) throw_errno("cannot keep a result for this thread");
  return *texts.release();
}

void print_line(const std::string& text) { fprintf(stderr, "%s\n", text.c_str()); }

}  // namespace gpudiff::library
