// One operand by itself, opened for printing or copying.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/memory/dense_reader.hpp"
#include "core/protocol/arrays.hpp"
#include "engine/operand/side.hpp"

namespace gpudiff {

class Contents {
 public:
  // Checks everything but reads nothing.
  Contents(const Operand& operand, const std::optional<Shape>& shape, const std::string& slice);

  // An array of one dtype: the whole operand, or one field of a struct whose fields differ.
  struct Column {
    std::string field;
    Selection part;
    Layout layout;
  };
  const std::vector<Column>& columns() const { return columns_; }
  const Side& side() const { return side_; }
  const Selection& part() const { return part_; }
  const std::vector<std::string>& warnings() const { return warnings_; }
  std::shared_ptr<Memory> open() const { return side_.open(part_); }

  DenseReader reader(size_t column) const;
  // Gives the bytes of whole elements, structs included.
  DenseReader storage_reader() const;
  // Of those bytes.
  protocol::Description describe_copy() const;

 private:
  std::vector<std::string> warnings_;
  Side side_;
  Selection part_;
  std::vector<Column> columns_;
};

}  // namespace gpudiff
