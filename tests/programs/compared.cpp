// gpudiff::compare on host memory, in each way that it can be called.
#include "compared.hpp"

#include <cerrno>
#include <memory>

int main() {
  const std::vector<float> wrong = planted();
  const std::vector<float> right = ramp();
  gpudiff::Options quiet;
  quiet.quiet = true;

  errno = EDOM;
  const gpudiff::Result same = gpudiff::compare(right, right);
  REQUIRE(errno == EDOM);
  show("equal", same);
  show("shaped", gpudiff::compare({"printed", wrong.data(), {32, 32}}, {"right", right}));
  show("containers", gpudiff::compare(wrong, right, quiet));
  show("pointer first", gpudiff::compare(wrong.data(), right, quiet));
  show("pointer second", gpudiff::compare(wrong, right.data(), quiet));
  show("doubles", gpudiff::compare(wrong, std::vector<double>(right.begin(), right.end()), quiet));

  const int columns[] = {1, 3, 2, 4};
  const int rows[] = {1, 2, 3, 4};
  show("strided", gpudiff::compare({"columns", columns, {2, 2}, {1, 2}}, {"rows", rows, {2, 2}}));
  show("smart pointer", gpudiff::compare(std::make_unique<int[]>(4), std::vector<int>(4)));

  gpudiff::Options loose = quiet;
  loose.atol = 5;
  show("loose", gpudiff::compare(wrong, right, loose));
  show("small", gpudiff::compare(std::vector<float>(64), std::vector<float>(64, 1e-7F)));

  show("sizes", gpudiff::compare(wrong, ramp(1000), quiet));
  show("null", gpudiff::compare(static_cast<const float*>(nullptr), right));
  show("past the end", gpudiff::compare({"wrong", wrong, 2048}, {"right", right, 2048}, quiet));
  gpudiff::Options bad = quiet;
  bad.rtol = -1;
  show("bad rule", gpudiff::compare(wrong, right, bad));
  bad = quiet;
  bad.truth_factor = 2;
  show("truth", gpudiff::compare(wrong, right, bad));
  return finish();
}
