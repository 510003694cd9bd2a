#include "engine/trace/signature.hpp"

#include <algorithm>
#include <initializer_list>
#include <map>
#include <string_view>

namespace gpudiff::trace {
namespace {

// A char is left out: pointers to bytes stand for anything.
std::optional<DType> dtype_named(std::string_view name) {
  static const auto& kTypes = *new std::map<std::string_view, DType>{
      {"float", DType::float32},
      {"float2", DType::float32},
      {"float3", DType::float32},
      {"float4", DType::float32},
      {"double", DType::float64},
      {"double2", DType::float64},
      {"double4", DType::float64},
      {"__half", DType::float16},
      {"__half2", DType::float16},
      {"c10::Half", DType::float16},
      {"cutlass::half_t", DType::float16},
      {"__nv_bfloat16", DType::bfloat16},
      {"__nv_bfloat162", DType::bfloat16},
      {"c10::BFloat16", DType::bfloat16},
      {"cutlass::bfloat16_t", DType::bfloat16},
      {"__nv_fp8_e4m3", DType::float8_e4m3fn},
      {"c10::Float8_e4m3fn", DType::float8_e4m3fn},
      {"__nv_fp8_e5m2", DType::float8_e5m2},
      {"c10::Float8_e5m2", DType::float8_e5m2},
      {"bool", DType::uint8},
      {"short", DType::int16},
      {"unsigned short", DType::uint16},
      {"int", DType::int32},
      {"int2", DType::int32},
      {"unsigned int", DType::uint32},
      {"long", DType::int64},
      {"long long", DType::int64},
      {"unsigned long", DType::uint64},
      {"unsigned long long", DType::uint64},
  };
  const auto found = kTypes.find(name);
  return found == kTypes.end() ? std::nullopt : std::optional(found->second);
}

bool remove_suffix(std::string_view& text, std::string_view suffix) {
  if (!text.ends_with(suffix)) return false;
  text.remove_suffix(suffix.size());
  return true;
}

ParameterType parse_parameter(std::string_view text) {
  while (text.starts_with(' ')) text.remove_prefix(1);
  while (remove_suffix(text, " restrict") || remove_suffix(text, " const")) continue;
  ParameterType type;
  type.is_pointer = remove_suffix(text, "*");
  remove_suffix(text, " volatile");
  type.is_const = remove_suffix(text, " const");
  type.dtype = dtype_named(text);
  return type;
}

// From the end, since the name before the list may hold parentheses too.
std::vector<ParameterType> parse_parameters(std::string_view text) {
  std::vector<ParameterType> parameters;
  if (!text.ends_with(')') || text.ends_with("()")) return parameters;
  size_t end = text.size() - 1;
  int depth = 0;
  for (size_t at = end; at-- > 0;) {
    if (depth == 0 && (text[at] == ',' || text[at] == '(')) {
      parameters.push_back(parse_parameter(text.substr(at + 1, end - at - 1)));
      end = at;
      if (text[at] == '(') return {parameters.rbegin(), parameters.rend()};
    } else if (std::string_view(")>}]").find(text[at]) != std::string_view::npos) {
      ++depth;
    } else if (std::string_view("(<{[").find(text[at]) != std::string_view::npos) {
      --depth;
    }
  }
  return {};
}

bool mentions(const std::string& text, std::initializer_list<const char*> words) {
  return std::ranges::any_of(words, [&](const char* word) { return text.find(word) != std::string::npos; });
}

// PyTorch's kernels of one output take the count, the function, and the pointers of the output and the
// inputs.
bool is_pytorchs_elementwise(const std::string& demangled) {
  return (demangled.starts_with("void at::native::vectorized_elementwise_kernel<") ||
          demangled.starts_with("void at::native::unrolled_elementwise_kernel<")) &&
         mentions(demangled, {"std::array<char*, "});
}

Lanes lanes_of(DType dtype) {
  if (dtype == DType::float64) return Lanes::float64;
  if (dtype == DType::float32) return Lanes::float32;
  if (dtype == DType::bfloat16) return Lanes::bfloat16;
  if (dtype == DType::float16) return Lanes::float16;
  if (dtype == DType::float8_e5m2) return Lanes::e5m2;
  return dtype == DType::float8_e4m3fn ? Lanes::e4m3 : Lanes::integer;
}

}  // namespace

Typing Signature::typing(std::optional<DType> declared) const {
  if (declared) return {lanes_of(*declared), false};
  return {Lanes::unknown, mentions_float16 || mentions_bfloat16};
}

Signature parse_signature(const std::string& demangled) {
  Signature signature;
  signature.parameters = parse_parameters(demangled);
  if (signature.parameters.size() > 2 && is_pytorchs_elementwise(demangled))
    signature.parameters[2].lists_inputs_after_output = true;
  // cuBLAS names a type by a letter.
  signature.mentions_bfloat16 = mentions(demangled, {"bfloat16", "BFloat16", "bf16", "nvjet_t", "_tst_"});
  signature.mentions_float16 =
      mentions(demangled, {"__half", "::Half", "half_t", "fp16", "_f16", "hgemm", "nvjet_h", "_hsh_"});
  signature.mentions_floats = signature.mentions_float16 || signature.mentions_bfloat16 ||
                              mentions(demangled, {"float", "double", "f32", "f64", "gemm", "nvjet"});
  signature.mentions_integers =
      mentions(demangled, {"<int", "<long", "<unsigned", "<short", "int*", "long*"});
  return signature;
}

}  // namespace gpudiff::trace
