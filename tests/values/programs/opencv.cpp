#include <opencv2/core.hpp>
#include <opencv2/core/cuda.hpp>

#include "truth.hpp"

int main(int, char** argv) {
  Truth truth(argv[1]);

  cv::Mat gray(4, 6, CV_32F);
  cv::Mat colour(4, 6, CV_8UC3);
  cv::Mat region = colour(cv::Rect(1, 2, 3, 2));
  cv::Mat volume(std::vector<int>{2, 3, 4}, CV_16S);
  cv::Mat_<double> typed(2, 2);
  cv::Mat empty;
  cv::UMat hidden;
  alignas(cv::Mat) char zeros[sizeof(cv::Mat)] = {};
  auto* unconstructed = reinterpret_cast<cv::Mat*>(zeros);
  truth.dense("gray", "float32", {4, 6}, gray.ptr<float>());
  truth.dense("colour", "uint8", {4, 6, 3}, colour.data);
  truth.strided("region", "uint8", {2, 3, 3},
                [&](const Indices& i) { return region.ptr(i[0], i[1]) + i[2]; });
  truth.strided("volume", "int16", {2, 3, 4}, [&](const Indices& i) { return volume.ptr(i[0], i[1], i[2]); });
  truth.dense("typed", "float64", {2, 2}, typed[0]);
  truth.dense("empty", "uint8", {0, 0}, empty.data);
  truth.refused("hidden", "UMat.*getMat");
  truth.refused("*unconstructed", "not constructed");

  cv::cuda::GpuMat gpu(2, 3, CV_32FC2, unreadable<void>(), 512);
  cv::cuda::GpuMat gpu_empty;
  cv::cuda::PtrStepSz<int> argument(2, 3, unreadable<int>(), 256);
  truth.strided("gpu", "float32", {2, 3, 2},
                [&](const Indices& i) { return gpu.ptr<float>(i[0]) + 2 * i[1] + i[2]; });
  truth.dense("gpu_empty", "uint8", {0, 0}, gpu_empty.data);
  truth.strided("argument", "int32", {2, 3}, [&](const Indices& i) { return &argument(i[0], i[1]); });

#if CV_VERSION_MAJOR >= 4
  cv::Mat halves(1, 2, CV_16F);
  truth.dense("halves", "float16", {1, 2}, halves.ptr<short>());
#endif
#if CV_VERSION_MAJOR >= 5
  cv::cuda::GpuMat v5_gpu(1, 4, CV_64S, unreadable<void>());
  cv::Mat v5_brains(2, 2, CV_16BFC(2));
  cv::Mat v5_flags(2, 2, CV_Bool);
  cv::Mat v5_words(2, 2, CV_32U);
  cv::Mat v5_longs(2, 2, CV_64U);
  cv::Mat v5_line(std::vector<int>{5}, CV_32F);
  cv::Mat v5_single(0, nullptr, CV_64F);
  cv::bfloat v5_numbers[2];
  truth.dense("v5_gpu", "int64", {1, 4}, v5_gpu.ptr<std::int64_t>());
  truth.dense("v5_brains", "bfloat16", {2, 2, 2}, v5_brains.ptr<short>());
  truth.dense("v5_flags", "bool", {2, 2}, v5_flags.ptr<bool>());
  truth.dense("v5_words", "uint32", {2, 2}, v5_words.ptr<unsigned>());
  truth.dense("v5_longs", "uint64", {2, 2}, v5_longs.ptr<std::uint64_t>());
  truth.dense("v5_line", "float32", {5}, v5_line.ptr<float>());
  truth.dense("v5_single", "float64", {}, reinterpret_cast<double*>(v5_single.data));
  truth.dense("v5_numbers", "bfloat16", {2}, v5_numbers);
#endif

  stop_here();
  return 0;
}
