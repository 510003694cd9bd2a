// Lets bound functions take and give records, and JSON as Python's own lists and dictionaries.
#pragma once

#include "bindings/bindings.hpp"
#include "core/wire/codec.hpp"

namespace gpudiff {

// Of anything that may hold records.
Json json_of(py::handle value);
py::object python_of(const Json& json);
// An instance of the class `name` of gpudiff_common.protocol.
py::object record_of(const char* name, const Json& json);

}  // namespace gpudiff

namespace pybind11::detail {

template <>
struct type_caster<gpudiff::Json> {
  PYBIND11_TYPE_CASTER(gpudiff::Json, const_name("object"));

  bool load(handle source, bool /*convert*/) {
    value = gpudiff::json_of(source);
    return true;
  }
  static handle cast(const gpudiff::Json& json, return_value_policy /*policy*/, handle /*parent*/) {
    return gpudiff::python_of(json).release();
  }
};

template <gpudiff::wire::Record T>
class type_caster<T> {
 public:
  PYBIND11_TYPE_CASTER(T, const_name("Record"));

  bool load(handle source, bool /*convert*/) {
    value = gpudiff::wire::decode<T>(gpudiff::json_of(source));
    return true;
  }
  static handle cast(const T& record, return_value_policy /*policy*/, handle /*parent*/) {
    return gpudiff::record_of(T::kName, gpudiff::wire::encode(record)).release();
  }
};

}  // namespace pybind11::detail
