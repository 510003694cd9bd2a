// Only compiled. check.hpp comes first, since it declares some of CUDA's types itself.
#include <gpudiff/check.hpp>
//
#include <cuda_bf16.h>
#include <cuda_fp8.h>
#include <thrust/device_vector.h>

#include <string_view>

static_assert(gpudiff::dtype_name<__half>() == std::string_view("float16"));
static_assert(gpudiff::dtype_name<nv_bfloat16>() == std::string_view("bfloat16"));
static_assert(gpudiff::dtype_name<__nv_fp8_e5m2>() == std::string_view("float8_e5m2"));
static_assert(gpudiff::dtype_name<long long>() == std::string_view("int64"));

bool check_all(const thrust::device_vector<half>& all, const float4* points, size_t n) {
  return gpudiff::publish("all", all) &&
         gpudiff::check(
             {{"all", all}, {"tail", all.data() + 1, n - 1}, {"points", points, "float32", {n, 4}}});
}
