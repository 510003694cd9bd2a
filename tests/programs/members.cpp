// A struct whose members are spelled like files.
#include "planted.hpp"

struct Grid {
  int nc = 3;
  float mat[3] = {0, 1, 2};
};

int main() {
  const Grid grid;
  stop_here();
  asm volatile("" ::"r"(&grid));
  return finish();
}
