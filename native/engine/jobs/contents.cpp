#include "engine/jobs/contents.hpp"

#include "core/base/error.hpp"
#include "engine/operand/resolve.hpp"

namespace gpudiff {

Contents::Contents(const Operand& operand, const std::optional<Shape>& shape, const std::string& slice) {
  if (operand.number) throw Error(operand.label + " is a number. Give an array.");
  side_ = resolve({operand}, shape, warnings_)[0];
  part_ = select(side_.layout.shape, slice);
  if (side_.fields.empty()) {
    columns_.push_back({"", part_, part_.apply(side_.layout)});
    return;
  }
  for (int64_t field : part_.last_indices()) {
    Column column{side_.fields[field].name, part_.with_last_index(field), side_.column(part_, field)};
    column.layout.shape.pop_back();
    column.layout.strides.pop_back();
    columns_.push_back(column);
  }
}

DenseReader Contents::reader(size_t column) const {
  return DenseReader({open(), columns_.at(column).layout});
}

DenseReader Contents::storage_reader() const { return DenseReader({open(), side_.storage(part_)}); }

protocol::Description Contents::describe_copy() const {
  Layout layout = side_.storage(part_);
  if (side_.fields.empty()) return {.dtype = name_of(layout.dtype), .shape = layout.shape};
  layout.shape.pop_back();
  protocol::Description copy{.shape = layout.shape, .struct_size = side_.operand.struct_size};
  for (const Field& field : side_.fields)
    copy.fields.push_back({field.name, name_of(field.dtype), field.offset});
  return copy;
}

}  // namespace gpudiff
