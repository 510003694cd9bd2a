// A record is a struct that crosses to another process or to Python, where a class in
// gpudiff_common/protocol has the same fields. wire/codec.hpp turns it into JSON and back.
#pragma once

#include <tuple>

// In a struct, lists the members that travel. The key of `a.b` is "b". A struct that also sets `kIsRow`
// travels as a list of its members, and is a NamedTuple in Python.
#define GPUDIFF_RECORD(Name, ...)                        \
  static constexpr const char* kName = #Name;            \
  static constexpr const char* kMembers = #__VA_ARGS__;  \
  auto members() { return std::tie(__VA_ARGS__); }       \
  auto members() const { return std::tie(__VA_ARGS__); } \
  static_assert(true)

// In a record that is a request: its "op", and the record that answers it.
#define GPUDIFF_REQUEST(op, ResultType)  \
  static constexpr const char* kOp = op; \
  using Result = ResultType
