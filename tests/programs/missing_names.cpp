// Names that are in the source, and not in the debug information. Built with -O2.
#include <unistd.h>

#include <climits>
#include <cstdio>

#define count 4

float values[PIPE_BUF];
struct {
  float pt[2];
} state{{7, 7}};

extern "C" __attribute__((noinline)) void stop_here() { asm volatile("" ::: "memory"); }

int main() {
  {
    const int earlier = getpid();
    std::printf("%d\n", earlier);
  }
  const int gone = getppid();
  std::printf("%d\n", gone);
  const void* volatile untyped = values;
  stop_here();
  return untyped == values + count;
}
