#include "bindings/bindings.hpp"
#include "engine/operand/sources.hpp"

namespace gpudiff {
namespace {

Operand number(const std::string& description) { return read_operand(Json::parse(description)); }

Operand local(const std::string& description, bool on_device, bool wait) {
  return local_operand(Json::parse(description), on_device, wait);
}

Operand file(const std::string& description, int fd, const std::string& route) {
  return file_operand(Json::parse(description), fd, route);
}

Operand program(const std::string& description, std::shared_ptr<Peer> plugin) {
  return offered_operand(Json::parse(description), std::move(plugin));
}

Operand reference(const std::string& name, const std::string& overrides, const std::shared_ptr<Peer>& peer,
                  bool wait) {
  return reference_operand(name, Json::parse(overrides), peer, wait);
}

std::optional<std::string> dtype_of(const Operand& operand) {
  const std::optional<DType> dtype = operand.as_dtype ? operand.as_dtype : operand.dtype;
  return dtype ? std::optional(name_of(*dtype)) : std::nullopt;
}

}  // namespace

void bind_operands(py::module_& module) {
  py::class_<Operand>(module, "Operand")
      .def_static("number", number)
      .def_static("local", local, WithoutGil())
      .def_static("file", file)
      .def_static("program", program)
      .def_static("reference", reference, WithoutGil())
      .def_property_readonly("dtype", dtype_of);
}

}  // namespace gpudiff
