#include "jobs/contents.hpp"

#include "base/error.hpp"
#include "operand/resolve.hpp"

namespace gpudiff {

Contents::Contents(const Operand& operand, const std::optional<Shape>& shape, const std::string& slice) {
  if (operand.number) throw Error(operand.label + " is a number. Give an array.");
  side_ = resolve({operand}, shape, warnings_)[0];
  part_ = select(side_.layout.shape, slice);
  if (side_.fields.empty()) {
    columns_.push_back({"", part_, part_.apply(side_.layout)});
    return;
  }
  for (int64_t i = 0; i < part_.shape.back(); ++i) {
    const int64_t field = part_.start.back() + i * part_.step.back();
    Column column{side_.fields[field].name, part_.with_last_index(field), side_.column(part_, field)};
    column.layout.shape.pop_back();
    column.layout.strides.pop_back();
    columns_.push_back(column);
  }
}

}  // namespace gpudiff
