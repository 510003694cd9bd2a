// A program that never uses CUDA, and prints all that it could notice of gpudiff.
#include <dirent.h>
#include <dlfcn.h>
#include <elf.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <string>

#include "planted.hpp"

float data[kCount];

int entries_in(const char* path) {
  int count = 0;
  DIR* directory = opendir(path);
  while (readdir(directory)) ++count;
  closedir(directory);
  return count - 2;
}

int main(int /*argc*/, char** argv, char** environment) {
  const std::string mode = argv[1];
  std::ranges::copy(planted(), data);
  printf("SEEN threads %d, files %d\n", entries_in("/proc/self/task"), entries_in("/proc/self/fd"));
  for (; *environment; ++environment) printf("SEEN %s\n", *environment);
  // As the runtimes of some languages find it.
  for (auto* entry = reinterpret_cast<Elf64_auxv_t*>(environment + 1); entry->a_type != AT_NULL; ++entry) {
    if (entry->a_type == AT_PAGESZ) printf("SEEN pages of %lu\n", entry->a_un.a_val);
  }
#ifndef STATIC
  printf("SEEN a driver: %d\n", dlsym(RTLD_DEFAULT, "cuInit") != nullptr);
  // From the program, the next dlsym is the first library's; from a wrapper it would be another.
  printf("SEEN next is default: %d\n", dlsym(RTLD_NEXT, "dlsym") == dlsym(RTLD_DEFAULT, "dlsym"));
#endif
  fflush(stdout);
  if (mode == "exec") execl(argv[0], argv[0], "plain", nullptr);
  if (mode == "fork" && fork() == 0)
    execl("/bin/sh", "sh", "-c", "echo SEEN child: $LD_PRELOAD $(grep -c libgpudiff /proc/$$/maps)", nullptr);
  wait(nullptr);
  stop_here();
  finish();
  if (mode == "pthread_exit") pthread_exit(nullptr);
}
