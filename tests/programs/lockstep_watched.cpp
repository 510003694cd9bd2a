// Knows nothing of gpudiff. One element is wrong at step 3. With an argument, a child outlives it.
#include <unistd.h>

#include "planted.hpp"

int main(int argc, char**) {
  for (long step = 1; step <= 4; ++step) {
    long u[4] = {step, step, step == 3 ? 99 : step, step};
    long v[4] = {-step, -step, -step, -step};
    stop_here();  // WATCHED
  }
  if (argc > 1 && fork() == 0) _exit(static_cast<int>(sleep(3)));
  return finish();
}
