#include "sdk/library/arrays.hpp"

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/cuda/pointer.hpp"
#include "core/memory/process.hpp"
#include "engine/operand/description.hpp"
#include "engine/operand/resolve.hpp"

namespace gpudiff {
namespace {

protocol::Description describe(const gpudiff_array& array) {
  const DType dtype = parse_dtype(array.dtype ? array.dtype : "");
  protocol::Description description{.address = reinterpret_cast<uint64_t>(array.data),
                                    .dtype = name_of(dtype),
                                    .shape = Shape(array.shape, array.shape + array.rank),
                                    .packed = has_4_bits(dtype)};
  Strides strides;
  for (size_t axis = 0; axis < array.stride_count; ++axis) {
    int64_t bytes = 0;
    if (__builtin_mul_overflow(array.strides[axis], size_of(dtype), &bytes))
      throw Error("a stride is larger than any memory. Is it initialised yet?");
    strides.push_back(bytes);
  }
  if (!strides.empty()) description.strides = strides;
  return description;
}

// Gives whether it is CUDA's memory.
bool locate(const lockstep::CheckedArray& array, int64_t capacity) {
  Operand operand = read_operand(array.description, {array.name});
  if (capacity >= 0) {
    operand.bounds =
        Span{operand.address, operand.address + capacity * size_of(operand.dtype.value_or(DType::uint8))};
    operand.bounds_name = "its container";
  }
  const Span span = own_span(operand);
  if (span.size() == 0) return false;
  if (cuda::is_in_use() && cuda::inspect(operand.address)) return true;
  if (!is_readable(span)) {
    throw Error(counted(span.size(), "byte") + " at " + hex_address(span.begin) +
                " cannot be read. Check the pointer and the extent; has it been freed?");
  }
  return false;
}

}  // namespace

lockstep::CheckedArray read_array(const gpudiff_array& array) {
  lockstep::CheckedArray checked{array.name ? array.name : "", {}};
  try {
    checked.description = describe(array);
    checked.on_device = locate(checked, array.capacity);
  } catch (const Error& error) {
    checked.fault = error.what();
  }
  return checked;
}

}  // namespace gpudiff
