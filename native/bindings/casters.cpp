#include "bindings/casters.hpp"

namespace gpudiff {
namespace {

py::object owned(PyObject* object) {
  if (!object) throw py::error_already_set();
  return py::reinterpret_steal<py::object>(object);
}

// A path need not be UTF-8.
std::string text_of(py::handle text) {
  return owned(PyUnicode_AsEncodedString(text.ptr(), "utf-8", "replace")).cast<std::string>();
}

py::object string_of(const std::string& text) {
  return owned(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace"));
}

Json integer_of(py::handle value) {
  const py::object integer = owned(PyNumber_Index(value.ptr()));
  int overflow = 0;
  const int64_t small = PyLong_AsLongLongAndOverflow(integer.ptr(), &overflow);
  // The parser makes an unsigned or a real number of a larger one.
  return overflow == 0 ? Json(small) : Json::parse(text_of(py::str(integer)));
}

}  // namespace

Json json_of(py::handle value) {
  if (value.is_none()) return nullptr;
  if (py::isinstance<py::bool_>(value)) return value.cast<bool>();
  if (PyUnicode_Check(value.ptr())) return text_of(value);
  if (PyIndex_Check(value.ptr())) return integer_of(value);
  if (py::isinstance<py::dict>(value)) {
    Json object = Json::object();
    for (const auto& [key, item] : value.cast<py::dict>()) object[text_of(key)] = json_of(item);
    return object;
  }
  if (py::isinstance<py::tuple>(value) || py::isinstance<py::list>(value)) {
    Json list = Json::array();
    for (const py::handle item : value) list.push_back(json_of(item));
    return list;
  }
  return PyNumber_Check(value.ptr()) ? Json(value.cast<double>()) : json_of(value.attr("as_json")());
}

py::object python_of(const Json& json) {
  if (json.is_object()) {
    py::dict object;
    for (const auto& item : json.items()) object[string_of(item.key())] = python_of(item.value());
    return object;
  }
  if (json.is_array()) {
    py::list list;
    for (const Json& item : json) list.append(python_of(item));
    return list;
  }
  if (json.is_string()) return string_of(json.get_ref<const std::string&>());
  if (json.is_boolean()) return py::bool_(json.get<bool>());
  if (json.is_number_unsigned()) return py::int_(json.get<uint64_t>());
  if (json.is_number_integer()) return py::int_(json.get<int64_t>());
  if (json.is_number()) return py::float_(json.get<double>());
  return py::none();
}

py::object record_of(const char* name, const Json& json) {
  const py::module_ records = py::module_::import("gpudiff_common.protocol.records");
  return records.attr("decode")(records.attr("RECORDS")[name], python_of(json));
}

}  // namespace gpudiff
