// An operand whose layout is settled.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/array/selection.hpp"
#include "engine/operand/operand.hpp"

namespace gpudiff {

struct Side {
  Operand operand;
  // With fields, the last axis counts them, and the dtype and that axis's stride mean nothing.
  Layout layout;
  std::vector<Field> fields;             // Only where one dtype and stride cannot describe the struct.
  std::vector<std::string> field_names;  // Of any struct.
  // If the layout holds only this part of the array. Any `part` below is still one of the whole.
  std::optional<Selection> share = {};

  Layout elements(const Selection& part) const;
  // The bytes of `part` as one layout, structs included.
  Layout storage(const Selection& part) const;
  // The one index `field` of the last axis, with its own dtype.
  Layout column(const Selection& part, int64_t field) const;
  // Starts reading: maps, stages or opens. Null for a number.
  std::shared_ptr<Memory> open(const Selection& part) const;
  // `layout` in `memory`, or the number as `like`'s dtype holds it.
  Array array(const std::shared_ptr<Memory>& memory, const Layout& layout, DType like) const;
};

}  // namespace gpudiff
