// The extension module gpudiff._core. It only converts.
// python/gpudiff/_core.pyi gives its types.
#pragma once

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

namespace gpudiff {

namespace py = pybind11;
using WithoutGil = py::call_guard<py::gil_scoped_release>;

void bind_wire(py::module_& module);
void bind_operands(py::module_& module);
void bind_jobs(py::module_& module);
void bind_protocol(py::module_& module);
void bind_dlpack(py::module_& module);
void bind_trace(py::module_& module);

}  // namespace gpudiff
