// A GpuMat in a program that does not show which OpenCV it has, as when that is linked statically.
#include "truth.hpp"

namespace cv::cuda {
struct GpuMat {
  int flags, rows, cols;
  std::size_t step;
  unsigned char* data;
};
}  // namespace cv::cuda

int main(int, char** argv) {
  Truth truth(argv[1]);

  // Type 5 is CV_32F in every release. Type 11 is CV_16SC2 in OpenCV 4, and CV_64S in OpenCV 5.
  cv::cuda::GpuMat floats{0x42FF0000 | 5, 2, 3, 12, unreadable<unsigned char>()};
  cv::cuda::GpuMat ambiguous{0x42FF0000 | 11, 1, 4, 32, unreadable<unsigned char>()};
  truth.dense("floats", "float32", {2, 3}, unreadable<float>());
  truth.refused("ambiguous", "depends on OpenCV's version");

  stop_here();
  return 0;
}
