// Requests to what serves arrays, and their results. gpudiff_common/protocol/peers.py says what each does.
#pragma once

#include <map>

#include "core/array/gather.hpp"
#include "core/protocol/arrays.hpp"
#include "core/protocol/window_name.hpp"

namespace gpudiff::protocol {

struct Done {
  GPUDIFF_RECORD(Done);
};

struct Resources {
  std::map<std::string, int64_t> resources;
  GPUDIFF_RECORD(Resources, resources);
};

struct Status {
  GPUDIFF_RECORD(Status);
  GPUDIFF_REQUEST("status", Resources);
};

struct Staged {
  std::string handle;
  GPUDIFF_RECORD(Staged, handle);
};

struct Stage {
  std::string lease;
  std::string slot;
  uint64_t capacity = 0;
  Gather gather;
  GPUDIFF_RECORD(Stage, lease, slot, capacity, gather);
  GPUDIFF_REQUEST("stage", Staged);
};

struct Unstage {
  std::string lease;
  std::string slot;
  GPUDIFF_RECORD(Unstage, lease, slot);
  GPUDIFF_REQUEST("unstage", Done);
};

struct Read {
  std::string lease;
  std::string route;
  Gather gather;
  std::optional<WindowName> window;
  GPUDIFF_RECORD(Read, lease, route, gather, window);
  GPUDIFF_REQUEST("read", Done);
};

// To the helper.

struct Memories {
  std::string gpu;
  std::vector<std::optional<MemoryInfo>> memories = {};
  bool is_blocked = false;
  GPUDIFF_RECORD(Memories, gpu, memories, is_blocked);
};

struct Describe {
  std::vector<uint64_t> addresses;
  std::optional<int64_t> wait_ms;
  GPUDIFF_RECORD(Describe, addresses, wait_ms);
  GPUDIFF_REQUEST("describe", Memories);
};

struct SymbolAddress {
  uint64_t address = 0;
  GPUDIFF_RECORD(SymbolAddress, address);
};

struct FindSymbol {
  uint64_t shadow = 0;
  GPUDIFF_RECORD(FindSymbol, shadow);
  GPUDIFF_REQUEST("symbol", SymbolAddress);
};

// To a reference.

struct PublishedArray {
  std::optional<std::string> dtype;
  Extents shape;
  bool on_device = false;
  GPUDIFF_RECORD(PublishedArray, dtype, shape, on_device);
};

struct Published {
  std::map<std::string, std::optional<PublishedArray>> names;
  int64_t pid = 0;
  GPUDIFF_RECORD(Published, names, pid);
};

struct ListNames {
  GPUDIFF_RECORD(ListNames);
  GPUDIFF_REQUEST("list", Published);
};

struct LookUp {
  std::string name;
  std::optional<int64_t> wait_ms = {};
  GPUDIFF_RECORD(LookUp, name, wait_ms);
  GPUDIFF_REQUEST("lookup", Description);
};

struct Release {
  std::string lease;
  GPUDIFF_RECORD(Release, lease);
  GPUDIFF_REQUEST("release", Done);
};

// Python reads the other fields, and answers.
struct Call {
  std::string name;
  GPUDIFF_RECORD(Call, name);
  GPUDIFF_REQUEST("call", void);
};

}  // namespace gpudiff::protocol
