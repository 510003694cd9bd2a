#include "inferior/blame/rewritten.hpp"

#include "inferior/blame/device_log.hpp"
#include "inferior/launches/driver.hpp"
#include "rewriter/system.hpp"

namespace gpudiff::blame {
namespace {

int attribute(CUfunction function, CUfunction_attribute which) {
  int value = 0;
  GPUDIFF_CALL(cuFuncGetAttribute, &value, which, function);
  return value;
}

CUmodule module_of(CUfunction function) {
  CUmodule module = nullptr;
  GPUDIFF_CALL(cuFuncGetModule, &module, function);
  return module;
}

struct Variable {
  CUdeviceptr address = 0;
  size_t size = 0;
};

Variable variable_of(CUfunction function, const std::string& name) {
  Variable variable;
  if (GPUDIFF_TRY(cuModuleGetGlobal, &variable.address, &variable.size, module_of(function), name.c_str()))
    throw Error("the driver does not know its variable " + name);
  return variable;
}

void copy_variables(CUfunction to, CUfunction from, const std::vector<std::string>& names, CUstream stream) {
  for (const std::string& name : names) {
    const Variable source = variable_of(from, name);
    GPUDIFF_CU(cuMemcpyAsync, variable_of(to, name).address, source.address, source.size, stream);
  }
}

// The program may set these at any time.
void copy_attributes(CUfunction to, CUfunction from) {
  for (const CUfunction_attribute which :
       {CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT,
        CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH,
        CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH}) {
    int wanted = 0;
    if (GPUDIFF_TRY(cuFuncGetAttribute, &wanted, which, from) == CUDA_SUCCESS &&
        attribute(to, which) != wanted)
      GPUDIFF_CALL(cuFuncSetAttribute, to, which, wanted);
  }
}

// The tests take registers. The blocks of a cooperative launch must also all be resident at once.
bool needs_fewer_registers(CUfunction copy, CUfunction original, const launches::Launch& launch) {
  if (attribute(copy, CU_FUNC_ATTRIBUTE_NUM_REGS) <= attribute(original, CU_FUNC_ATTRIBUTE_NUM_REGS))
    return false;
  const auto threads = static_cast<int>(launch.block[0] * launch.block[1] * launch.block[2]);
  return launch.is_cooperative() || attribute(copy, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK) < threads;
}

std::string failure_text(const Error& error) {
  return std::string("could not be run in its rewritten form (") + error.what() + ")";
}

}  // namespace

int capability_of_current_device() {
  CUdevice device = 0;
  int major = 0;
  int minor = 0;
  GPUDIFF_CU(cuCtxGetDevice, &device);
  GPUDIFF_CU(cuDeviceGetAttribute, &major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device);
  GPUDIFF_CU(cuDeviceGetAttribute, &minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
  return 10 * major + minor;
}

const Coverage& RewrittenKernels::issue(launches::Launch& launch, const rewriter::Watch& watch,
                                        bool for_debugger) {
  Copy& copy = copy_for(launch);
  if (!copy.coverage.obstacle.empty()) return copy.coverage;
  try {
    if (!copy.is_bound) bind(copy, watch, launch.stream);
    copy_variables(copy.function, copy.original, copy.description.constants, launch.stream);
    if (for_debugger) copy_variables(copy.function, copy.original, copy.description.globals, launch.stream);
    copy_attributes(copy.function, copy.original);
    // Issued here, so that a failure of the copy never becomes the program's.
    launches::require(launch.issue(copy.function), "the launch");
    launch.is_issued = true;
  } catch (const Error& error) {
    // Another launch of this kernel may fare better.
    failure_.obstacle = failure_text(error);
    return failure_;
  }
  return copy.coverage;
}

RewrittenKernels::Copy& RewrittenKernels::copy_for(const launches::Launch& launch) {
  const auto [place, is_new] = copies_.try_emplace(launch.kernel->id);
  Copy& copy = place->second;
  try {
    if (is_new) {
      copy.original = launch.kernel->handle;
      if (launch.kernel->is_library_kernel)
        GPUDIFF_CALL(cuKernelGetFunction, &copy.original, reinterpret_cast<CUkernel>(launch.kernel->handle));
      compile(copy, launch, {});
    }
    if (copy.coverage.obstacle.empty() && needs_fewer_registers(copy.function, copy.original, launch)) {
      compile(copy, launch,
              {"--maxrregcount=" + std::to_string(attribute(copy.original, CU_FUNC_ATTRIBUTE_NUM_REGS))});
    }
  } catch (const Error& error) {
    copy.coverage.obstacle = failure_text(error);
  }
  return copy;
}

void RewrittenKernels::compile(Copy& copy, const launches::Launch& launch,
                               const std::vector<std::string>& options) {
  const std::optional<std::filesystem::path> image =
      images_.file_of(module_of(copy.original), *launch.kernel, workspace_);
  if (!image) {
    copy.coverage.obstacle = "was loaded in a way that gpudiff does not follow";
    return;
  }
  std::vector<std::string> command = {
      "kernel", *image, launch.kernel->symbol, std::to_string(capability_of_current_device()),
      std::to_string(attribute(copy.original, CU_FUNC_ATTRIBUTE_PTX_VERSION))};
  command.insert(command.end(), options.begin(), options.end());
  const Workspace::Product product = workspace_.make(command);
  const rewriter::Description& description = copy.description = product.description;
  copy.coverage = {description.refusal, blind_spot_of(description), {}, description.lost_variables};
  if (!description.refusal.empty()) return;
  for (size_t i = 0; i < description.sites.size(); ++i) copy.coverage.sites[i] = description.sites[i];
  copy.module = std::make_unique<cuda::Module>(std::make_shared<const cuda::Context>(launch.context),
                                               rewriter::read_file(product.cubin).data());
  copy.function = copy.module->function(launch.kernel->symbol);
  copy.is_bound = false;
}

void RewrittenKernels::bind(Copy& copy, const rewriter::Watch& watch, CUstream stream) {
  if (!copy.description.sites.empty())
    copy_to_device(variable_of(copy.function, rewriter::kWatchSymbol).address, &watch, sizeof watch, stream);
  std::vector<uint64_t> addresses;
  addresses.reserve(copy.description.globals.size());
  for (const std::string& name : copy.description.globals)
    addresses.push_back(variable_of(copy.original, name).address);
  if (!addresses.empty()) {
    copy_to_device(variable_of(copy.function, rewriter::kGlobalsSymbol).address, addresses.data(),
                   addresses.size() * sizeof(uint64_t), stream);
  }
  copy.is_bound = true;
}

}  // namespace gpudiff::blame
