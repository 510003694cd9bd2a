#include "inferior/launches/kernels.hpp"

#include <fstream>
#include <map>
#include <mutex>
#include <unordered_map>

#include "core/base/json.hpp"
#include "inferior/launches/driver.hpp"
#include "inferior/launches/log.hpp"
#include "inferior/launches/names.hpp"

namespace gpudiff::launches {
namespace {

bool is_under_cuda_gdb() {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != "TracerPid:") continue;
  status >> word;
  std::ifstream tracer("/proc/" + word + "/comm");
  return tracer >> word && word.starts_with("cuda-gdb");
}

struct Registry {
  std::mutex mutex;  // Never held during a call of the driver or the loader.
  std::unordered_map<CUfunction, const KnownKernel*> loaded;
  std::unordered_map<void*, CUlibrary> libraries;  // Of each CUkernel that the program has asked for.
  std::map<std::pair<CUfunction, std::string>, KnownKernel> all;
  std::map<std::string, uint64_t> calls;
  const bool failures_show = is_under_cuda_gdb();
};

Registry& registry() {
  static auto* const instance = new Registry;
  return *instance;
}

// Asks the plugin to keep cuda-gdb from warning of our failing calls, for a scope.
class HiddenFailures {
 public:
  explicit HiddenFailures(bool is_needed) : is_needed_(is_needed) {
    if (is_needed_) send_to_debugger(R"({"hide_failures": true})");
  }
  HiddenFailures(const HiddenFailures&) = delete;
  HiddenFailures& operator=(const HiddenFailures&) = delete;
  ~HiddenFailures() {
    if (is_needed_) send_to_debugger(R"({"hide_failures": false})");
  }

 private:
  bool is_needed_;
};

const char* symbol_of(CUfunction handle, bool is_library_kernel) {
  const char* symbol = nullptr;
  const CUresult result = is_library_kernel
                              ? GPUDIFF_TRY(cuKernelGetName, &symbol, reinterpret_cast<CUkernel>(handle))
                              : GPUDIFF_TRY(cuFuncGetName, &symbol, handle);
  return result == CUDA_SUCCESS ? symbol : nullptr;
}

std::vector<Parameter> parameters_of(const Kernel& kernel, size_t limit) {
  using Ask = CUresult (*)(CUfunction, size_t, size_t*, size_t*);
  std::vector<Parameter> parameters;
  for (size_t offset = 0, size = 0, i = 0; i < limit; ++i) {
    const CUresult result =
        kernel.is_library_kernel
            ? GPUDIFF_TRY_AS(Ask, "cuKernelGetParamInfo", kernel.handle, i, &offset, &size)
            : GPUDIFF_TRY_AS(Ask, "cuFuncGetParamInfo", kernel.handle, i, &offset, &size);
    if (result != CUDA_SUCCESS) break;
    parameters.push_back({static_cast<uint32_t>(offset), static_cast<uint32_t>(size)});
  }
  return parameters;
}

std::string describe(const Kernel& kernel, const KernelName& name) {
  Json parameters;
  if (kernel.parameters) {
    parameters = Json::array();
    const bool is_typed = name.parameter_types && name.parameter_types->size() == kernel.parameters->size();
    for (const Parameter& parameter : *kernel.parameters) {
      const Json type = is_typed ? Json((*name.parameter_types)[parameters.size()]) : Json();
      parameters.push_back({{"offset", parameter.offset}, {"size", parameter.size}, {"type", type}});
    }
  }
  return to_text({{"name", kernel.name},
                  {"symbol", kernel.symbol},
                  {"signature", kernel.signature},
                  {"parameters", parameters}});
}

std::optional<KnownKernel> ask_driver(CUfunction handle, bool is_library_kernel, bool is_observed) {
  const char* symbol = symbol_of(handle, is_library_kernel);
  if (!symbol) {
    is_library_kernel = !is_library_kernel;
    symbol = symbol_of(handle, is_library_kernel);
  }
  if (!symbol) return std::nullopt;
  const KernelName name = parse_symbol(symbol);
  KnownKernel kernel{
      {0, symbol, name.signature, name.name, handle, is_library_kernel, std::nullopt}, {}, nullptr};
  const bool failures_show = registry().failures_show;
  if (failures_show && name.parameter_types) {
    kernel.parameters = parameters_of(kernel, name.parameter_types->size());
  } else if (!failures_show || is_observed) {
    const HiddenFailures hidden(failures_show);
    kernel.parameters = parameters_of(kernel, SIZE_MAX);
  }
  kernel.description = describe(kernel, name);
  return kernel;
}

}  // namespace

const KnownKernel* kernel_with(CUfunction handle, bool is_observed) {
  Registry& known = registry();
  std::unique_lock lock(known.mutex);
  const auto found = known.loaded.find(handle);
  if (found != known.loaded.end() && (found->second->parameters || !is_observed)) return found->second;
  const bool is_library_kernel =
      found != known.loaded.end() ? found->second->is_library_kernel : known.libraries.contains(handle);
  lock.unlock();

  std::optional<KnownKernel> kernel = ask_driver(handle, is_library_kernel, is_observed);
  if (!kernel) return nullptr;

  lock.lock();
  kernel->id = known.all.size() + 1;
  kernel->calls = &known.calls[kernel->name];
  const auto stored = known.all.try_emplace({handle, kernel->description}, *kernel).first;
  return known.loaded[handle] = &stored->second;
}

void note_library_kernel(CUkernel kernel, CUlibrary library) {
  const std::scoped_lock lock(registry().mutex);
  registry().libraries[kernel] = library;
}

void forget_handles(void* owner) {
  const std::scoped_lock lock(registry().mutex);
  registry().loaded.clear();
  std::erase_if(registry().libraries, [&](const auto& entry) { return entry.second == owner; });
}

std::vector<const KnownKernel*> launched_kernels() {
  const std::scoped_lock lock(registry().mutex);
  std::vector<const KnownKernel*> kernels;
  for (const auto& [key, kernel] : registry().all) {
    if (*kernel.calls) kernels.push_back(&kernel);
  }
  return kernels;
}

}  // namespace gpudiff::launches
