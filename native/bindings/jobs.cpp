#include <pybind11/functional.h>

#include "bindings/casters.hpp"
#include "core/base/progress.hpp"
#include "engine/jobs/compare.hpp"
#include "engine/jobs/element.hpp"
#include "engine/jobs/print.hpp"
#include "engine/jobs/verdict.hpp"
#include "engine/operand/resolve.hpp"

namespace gpudiff {
namespace {

// Indices as int64, and the values as they are in memory.
void save_batch(const std::vector<Mismatch>& batch, const py::object& sink) {
  std::string indices;
  std::string actual;
  std::string expected;
  const auto append = [](std::string& bytes, const void* data, size_t size) {
    bytes.append(static_cast<const char*>(data), size);
  };
  for (const Mismatch& mismatch : batch) {
    append(indices, mismatch.index.data(), mismatch.index.size() * sizeof(int64_t));
    append(actual, mismatch.raw.actual.bytes, size_of(mismatch.actual_dtype));
    append(expected, mismatch.raw.expected.bytes, size_of(mismatch.expected_dtype));
  }
  const py::gil_scoped_acquire gil;
  sink(py::bytes(indices), name_of(batch[0].actual_dtype), py::bytes(actual),
       name_of(batch[0].expected_dtype), py::bytes(expected));
}

Report compare_operands(const Operand& actual, const Operand& expected, CompareOptions options,
                        const py::object& sink, const std::optional<Operand>& truth) {
  options.truth = truth;
  if (!sink.is_none()) {
    options.save = [&](const std::vector<Mismatch>& batch) {
      if (!batch.empty()) save_batch(batch, sink);
    };
  }
  const py::gil_scoped_release release;
  return compare(actual, expected, options);
}

// On one of the operands that were compared.
std::optional<protocol::Element> first_suspect(const Report& report, const std::vector<Operand>& operands,
                                               const CompareOptions& options, size_t side) {
  if (!report.first_flat) return std::nullopt;
  std::vector<std::string> reported_before;
  const Side resolved =
      (options.ref_slice.empty() ? resolve(operands, options.shape, reported_before)
                                 : resolve_share(operands, options.shape, options.ref_slice, reported_before))
          .at(side);
  // Rounding alone leaves no suspect, and --show 0 no list.
  std::optional<Mismatch> wrong = report.first_suspect;
  if (!wrong && !report.first.empty()) wrong = report.first[0];
  Index index = wrong ? wrong->index : unflatten(*report.first_flat, report.part.whole);
  for (size_t axis = 0; resolved.share && axis < index.size(); ++axis)
    index[axis] = (index[axis] - resolved.share->start[axis]) / resolved.share->step[axis];
  if (!wrong) return element_of(resolved, index, nullptr);
  return element_of(resolved, index, (side == 0 ? wrong->raw.actual : wrong->raw.expected).bytes);
}

bool report_forgives(const Report& report, double error, double expected) {
  return report.rule && forgives(*report.rule, error, expected);
}

std::vector<std::tuple<std::string, std::string, Shape>> columns_of(const Contents& contents) {
  std::vector<std::tuple<std::string, std::string, Shape>> columns;
  for (const Contents::Column& column : contents.columns()) {
    columns.emplace_back(column.field, name_of(column.layout.dtype), column.layout.shape);
  }
  return columns;
}

void bind_contents(py::module_& module) {
  py::class_<NonFinite>(module, "NonFinite")
      .def_readonly("count", &NonFinite::count)
      .def_readonly("first", &NonFinite::first)
      .def_readonly("first_flat", &NonFinite::first_flat);
  py::class_<Printout>(module, "Printout")
      .def_readonly("text", &Printout::text)
      .def_readonly("json", &Printout::json)
      .def_readonly("nonfinite", &Printout::nonfinite);

  py::class_<Contents>(module, "Contents")
      .def(py::init([](const Operand& operand, const CompareOptions& options) {
        return Contents(operand, options.shape, options.slice);
      }))
      .def_property_readonly("warnings", &Contents::warnings)
      .def_property_readonly("columns", columns_of)
      .def("reader", &Contents::reader, WithoutGil())
      .def("storage_reader", &Contents::storage_reader, WithoutGil())
      .def(
          "element",
          [](const Contents& contents, const std::optional<Index>& index) {
            return find_element(contents.side(), index);
          },
          WithoutGil())
      .def("describe_copy", &Contents::describe_copy)
      .def(
          "print",
          [](const Contents& contents, const CompareOptions& options) {
            return print(contents, options.terminal);
          },
          WithoutGil());

  py::class_<DenseReader>(module, "Reader").def("next", [](DenseReader& reader) {
    std::span<const std::byte> bytes;
    {
      const py::gil_scoped_release release;
      bytes = reader.next();
    }
    return py::memoryview::from_memory(bytes.empty() ? static_cast<const void*>("") : bytes.data(),
                                       static_cast<py::ssize_t>(bytes.size()));
  });
}

}  // namespace

void bind_jobs(py::module_& module) {
  py::class_<Report>(module, "Report")
      .def_readonly("mismatches", &Report::mismatches)
      .def_readonly("first_flat", &Report::first_flat)
      .def_readwrite("warnings", &Report::warnings)
      .def_readwrite("notes", &Report::notes)
      .def_readwrite("hints", &Report::hints)
      .def("add_experiment", add_experiment)
      .def("take_truth", [](Report& report, const Report& other) { report.truth = other.truth; })
      .def("first_suspect", first_suspect)
      .def("forgives", report_forgives)
      .def("json", report_json)
      .def("picture", picture_json)
      .def("text", report_text);

  module.def("compare", compare_operands, py::arg(), py::arg(), py::arg(), py::arg(),
             py::arg("truth") = py::none());
  module.def("with_progress", [](const ProgressHook& hook, const py::function& work) {
    const ProgressScope scope(hook);
    return work();
  });
  module.def("report_progress", ProgressScope::report);
  bind_contents(module);
}

}  // namespace gpudiff
