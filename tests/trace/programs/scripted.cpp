// Runs the steps on its command line, on the driver double. A step is NAME[/FLAW][:OUT[:IN[:NUMBER]]], where
// OUT and IN are buffers from a to f. The flaw changes what a kernel does, and leaves its name.
#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <bit>
#include <cmath>
#include <csignal>
#include <map>
#include <random>
#include <sstream>
#include <string>

#include "double_kernels.hpp"
#include "on_double.hpp"

namespace {

constexpr int kSize = 1024;
constexpr int kChosen = 77;
// Of the other kernels it is not known whether they have atomics.
constexpr char kPtx[] = R"(.version 8.0
.visible .entry _Z5sweepPfPKff(
  st.shared.f32 [%r1], %f1;
.visible .entry _Z7scatterPfPKff(
  red.global.add.f32 [%rd1], %f1;
)";
std::string name;
std::string flaw;

float compute(float in, float number, int i) {
  const bool is_chosen = i == kChosen;
  if (name == "mask") return i % 2 ? -INFINITY : in;
  if (name == "clamp") return fmaxf(in, 0);
  if (name == "overflow") return is_chosen ? INFINITY : in;
  if (name == "subtract") return in - in;  // NOLINT(misc-redundant-expression): it is NaN for Inf.
  if (name == "root" || flaw == "root") return is_chosen ? sqrtf(-in) : in;
  return in * number + 1;
}

void on_floats(float* out, const float* in, float number) {
  std::random_device random;
  for (int i = 0; i < (flaw == "half" ? kSize / 2 : kSize); ++i) {
    float value = compute(double_host(in)[i], number, i);
    if (flaw == "bug" && i == kChosen) value += 1;
    if (flaw == "race" && i == kChosen) value += static_cast<float>(random() % 100'000);
    if (flaw == "rounding" || (flaw == "atomics" && random() % 2)) value = nextafterf(value, 0);
    // The GPU's arithmetic gives this one NaN, whatever it is given.
    if (std::isnan(value)) value = std::bit_cast<float>(0x7fffffff);
    if (flaw == "widening" && std::isnan(value)) value = std::bit_cast<float>(0x7fff0000);
    double_host(out)[i] = name == "move" ? double_host(in)[i] : value;
  }
  if (flaw == "backwards") double_host(const_cast<float*>(in))[kChosen] = NAN;
  if (flaw == "crash") raise(SIGKILL);
  if (flaw == "hang") pause();
}

template <class Bits, Bits kOne, Bits kSpecial>
void on_bits(Bits* out, const float*, float) {
  for (size_t i = 0; i < kSize * sizeof(float) / sizeof(Bits); ++i) double_host(out)[i] = kOne + i % 8;
  double_host(out)[kChosen] = kSpecial;
}

// As a scan passes on its partial sums: each float32 beside a flag, in memory of no stated type.
void on_flagged_sums(uint32_t* out, const float*, float) {
  std::random_device random;
  for (int i = 0; i < kSize; i += 2) {
    const float sum = 400 * sinf(static_cast<float>(i));
    const float error = flaw == "race" && i == 2 * kChosen ? 1e-3F : 1e-7F;
    double_host(out)[i] = 101;
    double_host(out)[i + 1] = std::bit_cast<uint32_t>(sum + error * static_cast<float>(random() % 10'000));
  }
}

CUfunction kernel_named(const std::string& kernel) {
  const std::string start = "_Z" + std::to_string(kernel.size()) + kernel + "P";
  const auto add = [&](const char* type, auto* function) {
    return double_kernel((start + type + "PKff").c_str(), function);
  };
  if (kernel == "int32") return add("i", on_bits<uint32_t, 1, 0x7fffffff>);
  if (kernel == "float64") return add("d", on_bits<uint64_t, 0x3ff0000000000000, 0xfff8000000000000>);
  if (kernel == "float16") return add("6__half", on_bits<uint16_t, 0x3c00, 0x7fff>);
  if (kernel == "bfloat16") return add("13__nv_bfloat16", on_bits<uint16_t, 0x3f80, 0x7fff>);
  if (kernel == "float8_e4m3fn") return add("13__nv_fp8_e4m3", on_bits<uint8_t, 0x38, 0x7f>);
  if (kernel == "float8_e5m2") return add("13__nv_fp8_e5m2", on_bits<uint8_t, 0x3c, 0x7f>);
  if (kernel == "torch") return double_kernel("_ZN2at6native6kernelEPfPKff", on_floats);
  if (kernel == "scan") return double_kernel("scan", on_flagged_sums);
  return kernel == "untyped" ? double_kernel("untyped", on_floats) : add("f", on_floats);
}

void run_step(const std::string& step) {
  static std::map<std::string, CUdeviceptr> buffers;
  static std::map<std::string, CUfunction> kernels;
  std::istringstream parts(step);
  std::string head, out, in, text;
  for (std::string* part : {&head, &out, &in, &text}) std::getline(parts, *part, ':');
  name = head.substr(0, head.find('/'));
  flaw = head.substr(std::min(name.size() + 1, head.size()));
  for (const std::string& buffer : {out, in}) {
    if (!buffers.contains(buffer)) buffers[buffer] = allocate(kSize);
  }
  float number = text.empty() ? 0.5F : std::stof(text);
  std::vector<float> host(kSize);
  if (name == "upload") {
    if (flaw == "random") number = static_cast<float>(std::random_device()() % 100'000);
    if (flaw == "stdin") REQUIRE(scanf("%f", &number) == 1);
    for (int i = 0; i < kSize; ++i) host[i] = 2 + number + sinf(static_cast<float>(i));
    if (flaw == "padded") host.back() = NAN;
    cuMemcpyHtoD(buffers[out], host.data(), kSize * sizeof(float));  // the upload
  } else if (name == "print") {
    cuMemcpyDtoH(host.data(), buffers[out], kSize * sizeof(float));
    printf("%s[%d] = %.9g\n", out.c_str(), kChosen, host[kChosen]);
  } else if (name == "point") {
    const std::vector<CUdeviceptr> pointers(kSize / 2, buffers[in]);
    cuMemcpyHtoD(buffers[out], pointers.data(), kSize * sizeof(float));
  } else if (name == "export") {
    CUipcMemHandle handle;
    REQUIRE(cuIpcGetMemHandle(&handle, buffers[out]) == 0);
  } else if (name == "release") {
    // As PyTorch's allocator reports a block that it keeps for later.
    using Listener = void (*)(uint64_t base, int64_t size, void* stream);
    auto* const listener = static_cast<Listener*>(dlsym(RTLD_DEFAULT, "gpudiff_on_block"));
    REQUIRE(listener && *listener);
    (*listener)(buffers[out], -int64_t{kSize * sizeof(float)}, nullptr);
  } else if (name == "exit") {
    exit(3);
  } else {
    if (!kernels.contains(name)) kernels[name] = kernel_named(name);
    DOUBLE_LAUNCH(kernels[name], nullptr, buffers[out], buffers[in], number);  // the launch
  }
}

}  // namespace

int main(int count, char** words) {
  start_cuda();
  CUmodule module = nullptr;
  REQUIRE(cuModuleLoadDataEx(&module, kPtx, 0, nullptr, nullptr) == 0);
  for (int i = 1; i < count; ++i) run_step(words[i]);
}
