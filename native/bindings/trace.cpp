#include "bindings/bindings.hpp"
#include "engine/trace/survey.hpp"

namespace gpudiff {

void bind_trace(py::module_& module) {
  module.def("survey_trace", trace::survey, WithoutGil());
  module.def("compare_traces", trace::compare_traces, WithoutGil());
}

}  // namespace gpudiff
