// Where an array lies, and how it is read. gpudiff_common/protocol/arrays.py explains the fields.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/protocol/record.hpp"

namespace gpudiff::protocol {

using Extents = std::vector<int64_t>;

struct Field {
  std::string name;
  std::string dtype;
  int64_t offset = 0;
  static constexpr bool kIsRow = true;
  GPUDIFF_RECORD(Field, name, dtype, offset);
};

struct MemoryInfo {
  std::string kind = "host";
  uint64_t base = 0;
  std::optional<uint64_t> size = {};
  bool is_allocation = false;
  std::string name = "its memory";
  std::string gpu = {};
  std::string handle = {};
  std::vector<std::string> routes = {};
  std::string detour = {};
  GPUDIFF_RECORD(MemoryInfo, kind, base, size, is_allocation, name, gpu, handle, routes, detour);
};

struct Description {
  uint64_t address = 0;
  std::optional<std::string> dtype = {};
  std::optional<Extents> shape = {};
  std::optional<Extents> strides = {};  // In bytes.
  Extents lanes = {};
  std::vector<Field> fields = {};
  int64_t struct_size = 0;
  std::optional<int64_t> pitch = {};
  std::optional<MemoryInfo> memory = {};
  std::string lease = {};
  bool packed = false;
  GPUDIFF_RECORD(Description, address, dtype, shape, strides, lanes, fields, struct_size, pitch, memory,
                 lease, packed);
};

struct View {
  std::string label = "the array";
  std::optional<Extents> extent = {};
  std::optional<std::string> as_dtype = {};
  std::optional<Extents> as_strides = {};  // In elements.
  std::optional<std::string> as_order = {};
  GPUDIFF_RECORD(View, label, extent, as_dtype, as_strides, as_order);
};

}  // namespace gpudiff::protocol
