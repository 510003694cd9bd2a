// Knows nothing of gpudiff. One element is wrong at step 3.
#include "planted.hpp"

int main() {
  for (long step = 1; step <= 4; ++step) {
    long u[4] = {step, step, step == 3 ? 99 : step, step};
    long v[4] = {-step, -step, -step, -step};
    stop_here();  // WATCHED
  }
  return finish();
}
