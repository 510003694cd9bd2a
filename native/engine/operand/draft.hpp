// An operand on its way to becoming a Side. It knows what one operand allows; resolve.cpp knows what the
// operands owe each other, and calls the steps in the order in which they are declared.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/operand/side.hpp"

namespace gpudiff {

// A full shape is outer(), which counts elements, followed by tail(), the axes inside one element.
class Draft {
 public:
  explicit Draft(Operand operand);

  const std::string& label() const { return operand_.label; }
  const std::optional<Number>& number() const { return operand_.number; }
  bool is_number() const { return operand_.number.has_value(); }
  const std::optional<DType>& dtype() const { return operand_.dtype; }  // Empty for a mixed struct too.
  bool has_type() const { return operand_.dtype || !operand_.fields.empty(); }
  bool has_shape() const { return operand_.shape.has_value(); }
  Shape full_shape() const;

  void take_dtype(DType dtype);
  void apply_extent();
  // Does nothing unless the operand starts an allocation.
  void take_allocation(std::vector<std::string>& warnings);
  // `counts_elements` is for a shape that leaves out the tail, as --shape may.
  void take_shape(const Shape& shape, bool counts_elements);
  // Only a flat count gives way to a shape.
  bool can_become(const Shape& target) const;
  void become(const Shape& target);
  // Checks the bounds.
  Side finish() const;

 private:
  const Shape& outer() const;
  Shape tail() const;
  bool ends_with_tail(const Shape& shape) const;
  Shape without_tail(Shape shape) const;
  // Of a number, or of a mixed struct. An element has one for each of its lanes.
  int64_t unit_size() const;
  int64_t element_size() const;
  Strides own_strides() const;
  Layout bytes_of(const Strides& strides) const;
  bool is_dense() const;
  // Whether the fields are lanes of one dtype, with no gaps.
  bool is_plain_struct() const;

  void drop_lanes();
  // To a shape that differs only by axes of length 1.
  void change_unit_axes(const Shape& shape);
  // As NumPy's view(): the last axis grows or shrinks.
  void reinterpret(DType dtype);
  void resize_elements(DType dtype);
  // From bytes to the half bytes of a packed operand, and back.
  void split_bytes();
  void join_halves();
  void rescale_addresses(bool to_halves);
  std::optional<size_t> contiguous_axis() const;
  // The strides of `shape` laid over the same elements in the same order. Empty for dense ones.
  std::optional<Strides> strides_for(const Shape& shape, const std::string& wanted) const;
  Strides final_strides() const;
  Strides given_strides(Strides strides) const;
  void check_inside(const Span& needed, const std::optional<Span>& limit, const std::string& name) const;

  Operand operand_;
  std::vector<std::string> field_names_;
  std::optional<Span> own_bytes_;  // Before the user's extent and strides, which must stay inside them.
};

}  // namespace gpudiff
