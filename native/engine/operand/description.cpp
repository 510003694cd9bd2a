#include "engine/operand/description.hpp"

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/wire/codec.hpp"

namespace gpudiff {
namespace {

Number read_number(const std::string& text) {
  if (const auto value = parse_number<int64_t>(text)) return whole_number(*value);
  if (const auto value = parse_number<uint64_t>(text)) return whole_number(*value);
  if (const auto value = parse_number<double>(text)) return real_number(*value);
  if (const size_t comma = text.find(','); comma != std::string::npos) {
    const auto re = parse_number<double>(text.substr(0, comma));
    const auto im = parse_number<double>(text.substr(comma + 1));
    if (re && im) return complex_number(*re, *im);
  }
  throw Error("'" + printable(text) + "' is not a number that float64 can hold.");
}

std::optional<DType> read_dtype(const std::optional<std::string>& name) {
  return name ? std::optional(parse_dtype(*name)) : std::nullopt;
}

Field read_field(const protocol::Field& row, const Operand& owner) {
  Field field{row.name, parse_dtype(row.dtype), row.offset};
  if (field.offset < 0 || owner.struct_size < 0 || field.offset > owner.struct_size - size_of(field.dtype)) {
    throw Error("the field " + printable(field.name) + " of " + owner.label + " lies outside its struct.");
  }
  return field;
}

// Not every description has come through the decoder.
std::optional<Shape> checked(const std::optional<Shape>& numbers, const std::string& what) {
  return numbers ? std::optional(wire::read_extents(*numbers, what)) : std::nullopt;
}

}  // namespace

Operand read_operand(const protocol::Description& description, const protocol::View& view) {
  Operand operand;
  operand.label = printable(view.label);
  operand.address = description.address;
  operand.dtype = read_dtype(description.dtype);
  operand.shape = checked(description.shape, "shape");
  operand.strides = checked(description.strides, "strides");
  operand.lanes = description.lanes;
  operand.struct_size = description.struct_size;
  for (const protocol::Field& row : description.fields) operand.fields.push_back(read_field(row, operand));
  operand.pitch = description.pitch;
  operand.packed = description.packed;
  if (operand.strides && (!operand.shape || operand.shape->size() != operand.strides->size())) {
    throw Error(operand.label + " needs one stride for each axis of its shape.");
  }
  if (count_of(operand.lanes) == 0) {
    throw Error("an element of " + operand.label + " has no size. Cast it to a pointer to numbers.");
  }

  if (const auto& memory = description.memory; memory && memory->size) {
    operand.bounds = Span{memory->base, memory->base + *memory->size};
    operand.bounds_are_an_allocation = memory->is_allocation;
    operand.bounds_name = memory->is_allocation ? "its allocation" : memory->name;
  }

  operand.extent = view.extent;
  operand.as_dtype = read_dtype(view.as_dtype);
  operand.as_strides = view.as_strides;
  if (const auto& order = view.as_order) {
    if (*order != "C" && *order != "F") throw Error("the order is C or F, not '" + printable(*order) + "'.");
    operand.as_order = *order == "C" ? Order::row_major : Order::column_major;
  }
  return operand;
}

Operand number_operand(const std::string& number, const protocol::View& view) {
  Operand operand = read_operand({}, view);
  operand.number = read_number(number);
  return operand;
}

}  // namespace gpudiff
