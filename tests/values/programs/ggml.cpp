#include <ggml.h>

#include "truth.hpp"

// ggml does not install the header that defines its blocks.
struct block_q8_0;

auto cells(const ggml_tensor* t) {
  return [t](const Indices& i) {
    const auto* address = static_cast<const char*>(t->data);
    for (std::size_t axis = 0; axis < i.size(); ++axis) address += i[i.size() - 1 - axis] * t->nb[axis];
    return address;
  };
}

int main(int, char** argv) {
  Truth truth(argv[1]);
  ggml_context* context = ggml_init({1 << 20, nullptr, false});
  ggml_context* planning = ggml_init({1 << 20, nullptr, true});

  ggml_tensor* matrix = ggml_new_tensor_2d(context, GGML_TYPE_F32, 4, 3);
  const ggml_tensor* transposed = ggml_transpose(context, matrix);
  ggml_tensor* part = ggml_view_2d(context, matrix, 2, 2, matrix->nb[1], matrix->nb[1]);
  ggml_tensor* halves = ggml_new_tensor_4d(context, GGML_TYPE_F16, 2, 1, 3, 2);
  ggml_tensor* brains = ggml_new_tensor_1d(context, GGML_TYPE_BF16, 1);
  ggml_tensor* tokens = ggml_new_tensor_1d(context, GGML_TYPE_I32, 5);
  truth.strided("matrix", "float32", {3, 4}, cells(matrix));
  truth.strided("*matrix", "float32", {3, 4}, cells(matrix));
  truth.strided("transposed", "float32", {4, 3}, cells(transposed));
  truth.strided("part", "float32", {2, 2}, cells(part));
  truth.strided("halves", "float16", {2, 3, 1, 2}, cells(halves));
  truth.strided("brains", "bfloat16", {1}, cells(brains));
  truth.strided("tokens", "int32", {5}, cells(tokens));

  ggml_fp16_t raw_halves[2];
  const ggml_bf16_t* raw_brains = unreadable<ggml_bf16_t>();
  ggml_tensor* quantised = ggml_new_tensor_1d(context, GGML_TYPE_Q4_0, 32);
  ggml_tensor* planned = ggml_new_tensor_1d(planning, GGML_TYPE_F32, 2);
  ggml_tensor* split = ggml_new_tensor_1d(context, GGML_TYPE_F32, 2);
  split->extra = unreadable<void>();
  block_q8_0* blocks = unreadable<block_q8_0>();
  truth.dense("raw_halves", "float16", {2}, raw_halves);
  truth.pointer("raw_brains", "bfloat16", raw_brains);
  truth.refused("quantised", "GGML_TYPE_Q4_0 is quantised.*ggml_cast");
  truth.refused("blocks", "block_q8_0 is a quantised ggml block");
  truth.refused("split", "form of its own");
  truth.refused("planned", "null");
  truth.refused("matrix->src[0]", "null ggml_tensor");

  stop_here();
  return 0;
}
