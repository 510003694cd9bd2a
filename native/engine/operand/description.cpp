#include "engine/operand/description.hpp"

#include "core/base/error.hpp"
#include "core/base/text.hpp"

namespace gpudiff {
namespace {

// As text, since JSON has no NaN or infinity.
Number read_number(const std::string& text) {
  if (const auto value = parse_number<int64_t>(text)) return whole_number(*value);
  if (const auto value = parse_number<uint64_t>(text)) return whole_number(*value);
  if (const auto value = parse_number<double>(text)) return real_number(*value);
  throw Error("'" + printable(text) + "' is not a number that float64 can hold.");
}

std::optional<DType> dtype_at(const Json& description, const std::string& key) {
  const auto name = optional_at<std::string>(description, key);
  return name ? std::optional(parse_dtype(*name)) : std::nullopt;
}

Field read_field(const Json& row, const Operand& owner) {
  Field field{row.at(0), parse_dtype(row.at(1)), row.at(2)};
  if (field.offset < 0 || owner.struct_size < 0 || field.offset > owner.struct_size - size_of(field.dtype)) {
    throw Error("the field " + printable(field.name) + " of " + owner.label + " lies outside its struct.");
  }
  return field;
}

}  // namespace

std::optional<std::vector<int64_t>> integers_at(const Json& description, const std::string& key) {
  const auto items = optional_at<std::vector<Json>>(description, key);
  if (!items) return std::nullopt;
  std::vector<int64_t> numbers;
  for (const Json& item : *items) {
    if (!item.is_number_integer() || std::fabs(item.get<double>()) > static_cast<double>(kMaxBytes)) {
      throw Error("the " + key + " " + to_text(*items) +
                  " is larger than any memory. Is it initialised yet?");
    }
    numbers.push_back(item.get<int64_t>());
  }
  return numbers;
}

Operand read_operand(const Json& description) {
  Operand operand;
  operand.label = printable(description.value("label", "the array"));
  operand.address = description.value("address", uint64_t{0});
  operand.dtype = dtype_at(description, "dtype");
  operand.shape = integers_at(description, "shape");
  operand.strides = integers_at(description, "strides");
  operand.lanes = integers_at(description, "lanes").value_or(Shape());
  operand.struct_size = description.value("struct_size", int64_t{0});
  for (const Json& row : description.value("fields", Json::array())) {
    operand.fields.push_back(read_field(row, operand));
  }
  operand.pitch = optional_at<int64_t>(description, "pitch");
  if (operand.strides && (!operand.shape || operand.shape->size() != operand.strides->size())) {
    throw Error(operand.label + " needs one stride for each axis of its shape.");
  }
  if (count_of(operand.lanes) == 0) {
    throw Error("an element of " + operand.label + " has no size. Cast it to a pointer to numbers.");
  }

  if (const auto memory = optional_at<Json>(description, "memory"); memory && memory->contains("size")) {
    const uint64_t base = memory->at("base");
    operand.bounds = Span{base, base + memory->at("size").get<uint64_t>()};
    operand.bounds_are_an_allocation = memory->value("is_allocation", false);
    operand.bounds_name =
        operand.bounds_are_an_allocation ? "its allocation" : memory->value("name", "its memory");
  }

  operand.extent = integers_at(description, "extent");
  operand.as_dtype = dtype_at(description, "as_dtype");
  operand.as_strides = integers_at(description, "as_strides");
  if (const auto order = optional_at<std::string>(description, "as_order")) {
    if (*order != "C" && *order != "F") throw Error("the order is C or F, not '" + printable(*order) + "'.");
    operand.as_order = *order == "C" ? Order::row_major : Order::column_major;
  }
  if (const auto text = optional_at<std::string>(description, "number")) operand.number = read_number(*text);
  return operand;
}

}  // namespace gpudiff
