// The data of the test programs: element i holds i, but for three. support/planted.py says the same.
#pragma once

#include <dirent.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

#define REQUIRE(condition)                                     \
  do {                                                         \
    if (!(condition)) {                                        \
      printf("HARMED at line %d: %s\n", __LINE__, #condition); \
      exit(1);                                                 \
    }                                                          \
  } while (false)

constexpr int kCount = 1024;

inline std::vector<float> ramp(size_t count = kCount) {
  std::vector<float> values(count);
  for (size_t i = 0; i < count; ++i) values[i] = static_cast<float>(i % 65536);
  return values;
}

inline std::vector<float> planted(size_t count = kCount) {
  std::vector<float> values = ramp(count);
  values[0] += 1;
  values[500] += 5;
  values[count - 1] += 2;
  return values;
}

extern "C" inline __attribute__((noinline)) void stop_here() { asm volatile(""); }

inline bool is_any_thread_stopped() {
  bool is_stopped = false;
  DIR* tasks = opendir("/proc/self/task");
  while (const dirent* task = tasks ? readdir(tasks) : nullptr) {
    char text[512];
    snprintf(text, sizeof text, "/proc/self/task/%s/stat", task->d_name);
    if (FILE* file = task->d_name[0] == '.' ? nullptr : fopen(text, "r")) {
      is_stopped |= fgets(text, sizeof text, file) && strstr(text, ") t ");
      fclose(file);
    }
  }
  if (tasks) closedir(tasks);
  return is_stopped;
}

inline int finish() {
  // gdb 13 resumes threads one by one, and fails if the program exits before it is through.
  for (int i = 0; i < 2000 && is_any_thread_stopped(); ++i) usleep(1000);
  puts("FINISHED UNHARMED");
  fflush(stdout);
  return 0;
}
