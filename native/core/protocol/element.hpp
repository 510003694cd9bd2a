// One element of an array, as gpu-blame follows it. gpudiff_common/protocol/arrays.py explains the fields.
#pragma once

#include "core/protocol/arrays.hpp"

namespace gpudiff::protocol {

struct Element {
  std::string label;
  std::string dtype;
  uint64_t address = 0;
  std::string value = {};
  std::string field = {};
  Extents index = {};
  Extents shape = {};
  Extents strides = {};
  GPUDIFF_RECORD(Element, label, dtype, address, value, field, index, shape, strides);
};

}  // namespace gpudiff::protocol
