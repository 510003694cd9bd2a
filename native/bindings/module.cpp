#include <sys/mman.h>
#include <sys/prctl.h>

#include <csignal>

#include "bindings/bindings.hpp"
#include "core/base/json.hpp"
#include "core/base/progress.hpp"
#include "core/cuda/pointer.hpp"
#include "engine/compare/gpu.hpp"

namespace gpudiff {
namespace {

// The one place where native errors become Python's.
void translate(std::exception_ptr thrown) {  // NOLINT(performance-unnecessary-value-param): pybind11's form.
  const auto raise = [](const char* type, const std::string& message) {
    const auto text = py::reinterpret_steal<py::object>(
        PyUnicode_DecodeUTF8(message.data(), static_cast<Py_ssize_t>(message.size()), "replace"));
    PyErr_SetObject(py::module_::import("gpudiff_common.errors").attr(type).ptr(), text.ptr());
  };
  try {
    if (thrown) std::rethrow_exception(thrown);
  } catch (const PeerLost& error) {
    raise("PeerLost", error.what());
  } catch (const ShapesDiffer& error) {
    raise("ShapesDiffer", error.what());
  } catch (const Error& error) {
    raise("Error", error.what());
  } catch (const Json::exception& error) {
    raise("Error", std::string("a message or a description is malformed: ") + error.what());
  }
}

std::vector<std::pair<std::string, std::string>> gpus() {
  std::vector<std::pair<std::string, std::string>> found;
  for (CUdevice device : cuda::devices()) found.emplace_back(cuda::uuid_of(device), cuda::name_of(device));
  return found;
}

std::vector<std::string> dtype_names() {
  std::vector<std::string> names;
  for (DType dtype : all_dtypes()) names.push_back(name_of(dtype));
  return names;
}

// conda's Python is built without os.memfd_create.
int memory_file(const std::string& name) {
  const int file = memfd_create(name.c_str(), MFD_CLOEXEC);
  if (file < 0) throw_errno("cannot make shared memory");
  return file;
}

}  // namespace
}  // namespace gpudiff

PYBIND11_MODULE(_core, module) {
  using namespace gpudiff;
  py::register_local_exception_translator(translate);
  module.attr("VERSION") = GPUDIFF_VERSION;
  module.attr("HAS_KERNELS") = kernel_image() != nullptr;
  module.def("dtype_name", [](const std::string& spelling) { return name_of(parse_dtype(spelling)); });
  module.def("dtype_size", [](const std::string& spelling) { return size_of(parse_dtype(spelling)); });
  module.def("dtype_names", dtype_names);
  module.def("gpus", gpus, WithoutGil());
  module.def(
      "is_cuda_memory", [](uint64_t address) { return cuda::inspect(address).has_value(); }, WithoutGil());
  module.def("die_with_parent", [] { return prctl(PR_SET_PDEATHSIG, SIGKILL) == 0; });
  module.def("memory_file", memory_file);
  module.def("report_waiting", [] { ProgressScope::report(std::nullopt); });
  module.def("live_counts", cuda::live_counts);
  module.def("drop_kept_resources", drop_kept_resources, WithoutGil());
  bind_wire(module);
  bind_operands(module);
  bind_jobs(module);
  bind_protocol(module);
  bind_dlpack(module);
  bind_trace(module);
}
