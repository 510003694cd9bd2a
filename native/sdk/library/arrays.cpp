#include "sdk/library/arrays.hpp"

#include <link.h>
#include <sys/uio.h>

#include <cstring>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/cuda/pointer.hpp"
#include "engine/operand/description.hpp"
#include "engine/operand/resolve.hpp"

namespace gpudiff {
namespace {

// A program that has not loaded the driver has no device memory, and is not made to load it.
bool uses_cuda() {
  const auto is_driver = [](dl_phdr_info* library, size_t, void*) {
    return static_cast<int>(strstr(library->dlpi_name, "/libcuda.so") != nullptr);
  };
  if (dl_iterate_phdr(is_driver, nullptr) == 0) return false;
  try {
    cuda::driver();
    return true;
  } catch (const cuda::Failure&) {
    return false;
  }
}

bool is_readable(uint64_t address) {
  char byte = 0;
  const iovec here{&byte, 1};
  const iovec there{reinterpret_cast<void*>(address), 1};
  return process_vm_readv(getpid(), &here, 1, &there, 1, 0) == 1 || errno != EFAULT;
}

protocol::Description describe(const gpudiff_array& array) {
  const DType dtype = parse_dtype(array.dtype ? array.dtype : "");
  protocol::Description description{.address = reinterpret_cast<uint64_t>(array.data),
                                    .dtype = name_of(dtype),
                                    .shape = Shape(array.shape, array.shape + array.rank)};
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
  if (uses_cuda() && cuda::inspect(operand.address)) return true;
  if (!is_readable(span.begin) || !is_readable(span.end - 1)) {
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
