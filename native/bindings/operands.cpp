#include "bindings/casters.hpp"
#include "core/memory/process.hpp"
#include "engine/operand/description.hpp"
#include "engine/operand/resolve.hpp"
#include "engine/operand/sources.hpp"

namespace gpudiff {
namespace {

std::optional<std::string> dtype_of(const Operand& operand) {
  const std::optional<DType> dtype = operand.as_dtype ? operand.as_dtype : operand.dtype;
  return dtype ? std::optional(name_of(*dtype)) : std::nullopt;
}

}  // namespace

void bind_operands(py::module_& module) {
  module.def("span_of", [](const protocol::Description& description) {
    const Span span = own_span(read_operand(description));
    return std::pair(span.begin, span.end);
  });
  module.def("is_readable", [](uint64_t begin, uint64_t end) { return is_readable({begin, end}); });
  py::class_<Operand>(module, "Operand")
      .def_static("number", number_operand)
      .def_static("local", local_operand, WithoutGil())
      .def_static("file", file_operand)
      .def_static("program", offered_operand)
      .def_static("reference", reference_operand, WithoutGil())
      .def_property_readonly("dtype", dtype_of);
}

}  // namespace gpudiff
