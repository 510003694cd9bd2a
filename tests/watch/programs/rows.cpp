// An MPI program. Each rank holds its rows of a 7 x 5 grid, whose element i is i + step. Rank 1 makes a
// mistake at step 3.
#include <mpi.h>

#include <algorithm>
#include <vector>

constexpr int kRows = 7;
constexpr int kColumns = 5;

__attribute__((noinline)) void step_done(const float* grid, int first_row, int rows) {
  asm volatile("" : : "r"(grid), "r"(first_row), "r"(rows) : "memory");
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const int most = (kRows + ranks - 1) / ranks;
  const int first_row = rank * most;
  const int rows = std::min(most, kRows - first_row);
  std::vector<float> grid(static_cast<size_t>(rows) * kColumns);
  for (int step = 1; step <= 4; ++step) {
    for (int i = 0; i < rows * kColumns; ++i) grid[i] = static_cast<float>(first_row * kColumns + i + step);
    if (rank == 1 && step == 3) grid[kColumns + 2] = -1;
    MPI_Barrier(MPI_COMM_WORLD);
    step_done(grid.data(), first_row, rows);
  }
  MPI_Finalize();
}
