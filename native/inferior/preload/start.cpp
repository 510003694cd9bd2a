// Getting in unseen, and starting the helper when the program first uses CUDA.
#include "inferior/preload/start.hpp"

#include <dlfcn.h>
#include <elf.h>
#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "inferior/preload/listener.hpp"
#include "inferior/preload/lookup.hpp"
#include "inferior/preload/storage.hpp"

namespace gpudiff::preload {
namespace {

// The plugin ends the environment with the same LD_PRELOAD entry twice; see preload.py. This runs before
// any other library's constructor, libc's too, so it calls nothing. The two slots become the end of the
// environment and a no-op in the auxiliary vector, which some runtimes find by walking past that end.
__attribute__((constructor)) void restore_environment(int /*argc*/, char** /*argv*/, char** environment) {
  if (!environment || !environment[0]) return;
  char** last = environment;
  while (last[1]) ++last;
  if (last == environment || last[0] != last[-1]) return;
  last[-1] = nullptr;
  last[0] = reinterpret_cast<char*>(AT_IGNORE);
}

// A child of fork has this library too.
bool is_debugged() {
  char status[1024] = {};
  const int file = open("/proc/self/status", O_RDONLY | O_CLOEXEC);
  const bool readable = file >= 0 && read(file, status, sizeof status - 1) > 0;
  if (file >= 0) close(file);
  return !readable || !strstr(status, "TracerPid:\t0\n");
}

// A program with its own copy of ZeroMQ would capture the helper's calls. Binding deeply prevents that, but
// also bypasses a replaced malloc, so it is kept for that case.
int helper_binding() {
  Dl_info found{};
  void* theirs = next_dlsym()(RTLD_DEFAULT, "zmq_ctx_new");
  // The wheel's copy is in a program that links libgpudiff.so, and is the helper's own.
  const bool is_private_copy = theirs && dladdr(theirs, &found) && !strstr(found.dli_fname, "/libzmq.so.5") &&
                               !strstr(found.dli_fname, "/gpudiff.libs/");
  return RTLD_NOW | RTLD_LOCAL | (is_private_copy ? RTLD_DEEPBIND : 0);
}

// Opens one of the libraries beside this one. Null if that fails, and then the table says why.
void* entry_of(const char* library, const char* function, gpudiff_table* table) {
  char path[PATH_MAX + NAME_MAX];
  Dl_info self{};
  if (!dladdr(reinterpret_cast<void*>(&entry_of), &self) || !realpath(self.dli_fname, path)) {
    snprintf(table->failure, sizeof table->failure,
             "gpudiff's libraries have moved since the program started");
    return nullptr;
  }
  snprintf(strrchr(path, '/') + 1, NAME_MAX, "%s", library);
  void* opened = dlopen(path, helper_binding());
  void* entry = opened ? next_dlsym()(opened, function) : nullptr;
  if (!entry) snprintf(table->failure, sizeof table->failure, "%s", dlerror());
  return entry;
}

void load_helper(gpudiff_table* table) {
  if (void* start = entry_of("libgpudiff_helper.so", "gpudiff_helper_start", table))
    reinterpret_cast<void (*)(gpudiff_table*)>(start)(table);
}

void load_listener(gpudiff_table* table, bool is_asked_for) {
  if (void* start = entry_of("libgpudiff_launches.so", "gpudiff_launches_start", table)) {
    listener = reinterpret_cast<Listener* (*)(const gpudiff_table*)>(start)(table);
    pthread_atfork(nullptr, nullptr, [] { listener = nullptr; });
  } else if (is_asked_for) {
    dprintf(STDERR_FILENO, "gpudiff: %s\n", table->failure);
  }
}

}  // namespace

Listener* listener;

void start_helper(bool from_start) {
  static bool tried;
  if (__atomic_exchange_n(&tried, true, __ATOMIC_SEQ_CST)) return;
  const int error_before = errno;
  const bool has_debugger = is_debugged();
  const bool has_observers = getenv("GPUDIFF_OBSERVERS") != nullptr;
  if (gpudiff_table* table = has_debugger || has_observers ? create_table() : nullptr) {
    table->from_start = from_start;
    if (has_debugger) load_helper(table);
    if (from_start) load_listener(table, has_observers);
  }
  errno = error_before;
}

}  // namespace gpudiff::preload

// For a program that was already running: the debugger opens this library, then calls this.
extern "C" __attribute__((visibility("default"))) void gpudiff_attach() {
  gpudiff::preload::start_helper(false);
}

// gpudiff's own libraries find the driver's functions here, so that their work passes no hook.
extern "C" __attribute__((visibility("default"))) void* gpudiff_driver_function(const char* symbol) {
  return gpudiff::preload::in_driver(symbol);
}
