#include <pybind11/functional.h>

#include "base/progress.hpp"
#include "bindings/bindings.hpp"
#include "jobs/compare.hpp"
#include "jobs/print.hpp"
#include "memory/tiling.hpp"
#include "operand/sources.hpp"

namespace gpudiff {
namespace {

// Indices as int64, and the values as they are in memory.
void save_batch(const std::vector<Mismatch>& batch, const py::object& sink) {
  std::string indices;
  std::array<std::string, 2> values;
  for (const Mismatch& mismatch : batch) {
    indices.append(reinterpret_cast<const char*>(mismatch.index.data()),
                   mismatch.index.size() * sizeof(int64_t));
    values[0].append(reinterpret_cast<const char*>(mismatch.raw.actual.bytes),
                     size_of(mismatch.actual_dtype));
    values[1].append(reinterpret_cast<const char*>(mismatch.raw.expected.bytes),
                     size_of(mismatch.expected_dtype));
  }
  const py::gil_scoped_acquire gil;
  sink(py::bytes(indices), name_of(batch[0].actual_dtype), py::bytes(values[0]),
       name_of(batch[0].expected_dtype), py::bytes(values[1]));
}

Terminal terminal_of(const Json& options) {
  return {optional_at<uint64_t>(options, "width").value_or(Terminal{}.width), options.value("colour", false)};
}

Report compare_operands(const Operand& actual, const Operand& expected, const std::string& text,
                        const py::object& sink, const std::optional<Operand>& truth) {
  const Json json = Json::parse(text);
  CompareOptions options;
  options.tolerances = {optional_at<double>(json, "rtol"), optional_at<double>(json, "atol"),
                        optional_at<uint64_t>(json, "ulp"), json.value("exact", false),
                        json.value("nan_differs", false)};
  options.shape = integers_at(json, "shape");
  options.findings = !json.value("no_findings", false);
  options.slice = optional_at<std::string>(json, "slice").value_or("");
  options.show = optional_at<uint64_t>(json, "show").value_or(options.show);
  options.truth = truth;
  options.map = json.value("map", false);
  options.plot = optional_at<std::string>(json, "plot").has_value();
  options.terminal = terminal_of(json);
  if (!sink.is_none()) {
    options.save = [&](const std::vector<Mismatch>& batch) {
      if (!batch.empty()) save_batch(batch, sink);
    };
  }
  const py::gil_scoped_release release;
  return compare(actual, expected, options);
}

Json layout_json(const Layout& layout) { return {{"dtype", name_of(layout.dtype)}, {"shape", layout.shape}}; }

void bind_contents(py::module_& module) {
  py::class_<Contents>(module, "Contents")
      .def(py::init([](const Operand& operand, const std::string& text) {
        const Json options = Json::parse(text);
        return Contents(operand, integers_at(options, "shape"),
                        optional_at<std::string>(options, "slice").value_or(""));
      }))
      .def_property_readonly("warnings", &Contents::warnings)
      .def_property_readonly("columns",
                             [](const Contents& contents) {
                               std::vector<std::tuple<std::string, std::string, Shape>> columns;
                               for (const auto& column : contents.columns())
                                 columns.emplace_back(column.field, name_of(column.layout.dtype),
                                                      column.layout.shape);
                               return columns;
                             })
      .def(
          "reader",
          [](const Contents& contents, size_t column) {
            return DenseReader({contents.open(), contents.columns().at(column).layout});
          },
          WithoutGil())
      .def(
          "storage_reader",
          [](const Contents& contents) {
            return DenseReader({contents.open(), contents.side().storage(contents.part())});
          },
          WithoutGil())
      .def("describe_copy",
           [](const Contents& contents) {
             const Side& side = contents.side();
             Layout layout = side.storage(contents.part());
             if (side.fields.empty()) return to_text(layout_json(layout));
             layout.shape.pop_back();
             Json json = {{"shape", layout.shape}, {"struct_size", side.operand.struct_size}};
             for (const Field& field : side.fields)
               json["fields"].push_back({field.name, name_of(field.dtype), field.offset});
             return to_text(json);
           })
      .def(
          "print",
          [](const Contents& contents, const std::string& options) {
            Printout printout = print(contents, terminal_of(Json::parse(options)));
            return std::pair(std::move(printout.text), std::move(printout.json));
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
  py::class_<Operand>(module, "Operand")
      .def_static("number",
                  [](const std::string& description) { return read_operand(Json::parse(description)); })
      .def_static(
          "local",
          [](const std::string& description, bool on_device, bool wait) {
            return local_operand(Json::parse(description), on_device, wait);
          },
          WithoutGil())
      .def_static("file",
                  [](const std::string& description, int fd, const std::string& route) {
                    return file_operand(Json::parse(description), fd, route);
                  })
      .def_static("program",
                  [](const std::string& description, std::shared_ptr<Peer> plugin) {
                    return offered_operand(Json::parse(description), std::move(plugin));
                  })
      .def_static(
          "reference",
          [](const std::string& name, const std::string& overrides, const std::shared_ptr<Peer>& peer,
             bool wait) { return reference_operand(name, Json::parse(overrides), peer, wait); },
          WithoutGil())
      .def_property_readonly("dtype", [](const Operand& operand) -> std::optional<std::string> {
        const std::optional<DType> dtype = operand.as_dtype ? operand.as_dtype : operand.dtype;
        return dtype ? std::optional(name_of(*dtype)) : std::nullopt;
      });

  py::class_<Report>(module, "Report")
      .def_readonly("mismatches", &Report::mismatches)
      .def_readonly("first_flat", &Report::first_flat)
      .def_readwrite("warnings", &Report::warnings)
      .def_readwrite("notes", &Report::notes)
      .def("json", report_json)
      .def("picture", picture_json)
      .def("text", report_text);

  module.def("compare", compare_operands, py::arg(), py::arg(), py::arg(), py::arg(),
             py::arg("truth") = py::none());
  module.def("with_progress", [](const ProgressHook& hook, const py::function& work) {
    const ProgressScope scope(hook);
    return work();
  });
  bind_contents(module);
}

}  // namespace gpudiff
