// Makes the kernel of bias.cu an operator of PyTorch.
#include <ATen/core/Tensor.h>
#include <torch/library.h>

void launch_add_bias(float* out, const float* rows, const float* bias, int count, int columns);

TORCH_LIBRARY(planted, library) {
  library.def("add_bias", [](const at::Tensor& rows, const at::Tensor& bias) {
    at::Tensor out = rows.clone();
    launch_add_bias(out.data_ptr<float>(), rows.data_ptr<float>(), bias.data_ptr<float>(),
                    static_cast<int>(rows.size(0)), static_cast<int>(rows.size(1)));
    return out;
  });
}
