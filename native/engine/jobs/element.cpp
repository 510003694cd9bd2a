#include "engine/jobs/element.hpp"

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/memory/dense_reader.hpp"

namespace gpudiff {
namespace {

Index checked_index(const Side& side, const std::optional<Index>& given) {
  const Shape& shape = side.layout.shape;
  const std::string has = side.operand.label + " has the shape " + shape_text(shape);
  if (!given && count_of(shape) != 1) {
    throw Error(has + ". Say which element, as in --at " + join(Index(shape.size(), 0), ",") +
                (side.field_names.empty() ? "." : ", where the last number counts the struct's fields."));
  }
  Index index = given.value_or(Index(shape.size(), 0));
  if (index.size() != shape.size()) {
    throw Error(has + ", so --at takes " + counted(shape.size(), "number") + ", not " +
                std::to_string(index.size()) + ". A shape is given as in p@(ROWS,COLUMNS).");
  }
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (index[axis] < -shape[axis] || index[axis] >= shape[axis])
      throw Error(has + ", so it has no element [" + join(*given, ", ") + "].");
    if (index[axis] < 0) index[axis] += shape[axis];
  }
  return index;
}

// For a struct, the array of that index's field alone.
Layout layout_around(const Side& side, const Index& index) {
  if (side.field_names.empty()) return side.layout;
  Layout layout = side.column(select(side.layout.shape), index.back());
  layout.shape.pop_back();
  layout.strides.pop_back();
  return layout;
}

}  // namespace

protocol::Element element_of(const Side& side, const Index& index, const void* bytes) {
  const Layout layout = layout_around(side, index);
  const Index own(index.begin(), index.begin() + std::ssize(layout.shape));
  // No store writes half a byte.
  if (side.operand.packed) {
    return {.label = "the byte of " + side.operand.label + (own.empty() ? "" : "[" + join(own, ", ") + "]"),
            .dtype = name_of(DType::uint8),
            .address = layout.address_of(own) / 2};
  }
  return {.label = side.operand.label,
          .dtype = name_of(layout.dtype),
          .address = layout.address_of(own),
          .value = bytes ? to_hex(bytes, size_of(layout.dtype)) : "",
          .field = side.field_names.empty() ? "" : "." + printable(side.field_names[index.back()]),
          .index = own,
          .shape = layout.shape,
          .strides = layout.strides};
}

protocol::Element find_element(const Side& side, const std::optional<Index>& given) {
  const Index index = checked_index(side, given);
  protocol::Element unread = element_of(side, index, nullptr);
  if (side.operand.packed) return unread;
  const Selection part{side.layout.shape, index, Index(index.size(), 1), Shape(index.size(), 1)};
  DenseReader reader({side.open(part), dense_layout(unread.address, parse_dtype(unread.dtype), {1})});
  return element_of(side, index, reader.next().data());
}

}  // namespace gpudiff
