// One side of a command, as far as it is known by itself. resolve.hpp completes it from the other side.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/array/number.hpp"
#include "core/memory/memory.hpp"

namespace gpudiff {

struct Field {
  std::string name;
  DType dtype;
  int64_t offset;
};

struct Operand {
  std::string label;
  uint64_t address = 0;
  std::optional<DType> dtype;
  std::optional<Shape> shape;  // Its own, as a container or a file has.
  std::optional<Strides> strides;
  Shape lanes;                // Dense axes inside one element, as in float4.
  std::vector<Field> fields;  // Of a struct element, in place of the dtype.
  int64_t struct_size = 0;
  std::optional<int64_t> pitch;  // Between rows, in bytes, whatever the shape.
  // Two 4-bit elements to a byte. The strides count half bytes, and so does every address in a Draft or a
  // Side.
  bool packed = false;

  std::optional<Span> bounds;  // What may be read.
  std::string bounds_name;     // "its allocation"
  bool bounds_are_an_allocation = false;

  // What the user said of it.
  std::optional<Shape> extent;
  std::optional<DType> as_dtype;
  std::optional<std::vector<int64_t>> as_strides;  // In elements.
  std::optional<Order> as_order;

  std::optional<Number> number;  // In place of any memory.
  std::function<std::shared_ptr<Memory>(const Layout& used)> open;
};

}  // namespace gpudiff
