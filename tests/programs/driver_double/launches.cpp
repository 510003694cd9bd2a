// Kernels, which are host functions, and copies and fills. All of them run at once. No module can be loaded.
#include <cstring>

#include "graph.hpp"

namespace driver_double {
namespace {

std::list<CUfunc_st>& kernels = *new std::list<CUfunc_st>;
std::atomic<int> failed_queries;

CUresult refuse_query() {
  ++failed_queries;
  return CUDA_ERROR_INVALID_VALUE;
}

CUresult name_of(const char** name, CUfunction kernel, bool is_library_kernel) {
  return kernel->is_library_kernel == is_library_kernel ? give(name, kernel->symbol.c_str()) : refuse_query();
}

CUresult parameter_of(CUfunction kernel, size_t index, size_t* offset, size_t* size, bool is_library_kernel) {
  if (kernel->is_library_kernel != is_library_kernel || index >= kernel->parameters.size())
    return refuse_query();
  std::tie(*offset, *size) = kernel->parameters[index];
  return CUDA_SUCCESS;
}

void run_copy(const CUDA_MEMCPY3D& copy) {
  char* to =
      copy.dstMemoryType == CU_MEMORYTYPE_HOST ? static_cast<char*>(copy.dstHost) : bytes_at(copy.dstDevice);
  const char* from = copy.srcMemoryType == CU_MEMORYTYPE_HOST ? static_cast<const char*>(copy.srcHost)
                                                              : bytes_at(copy.srcDevice);
  for (size_t row = 0; row < copy.Height; ++row)
    memcpy(to + row * copy.dstPitch, from + row * copy.srcPitch, copy.WidthInBytes);
}

void run_fill(const CUDA_MEMSET_NODE_PARAMS& fill) {
  for (size_t row = 0; row < fill.height; ++row) {
    char* to = bytes_at(fill.dst + row * fill.pitch);
    for (size_t i = 0; i < fill.width; ++i) memcpy(to + i * fill.elementSize, &fill.value, fill.elementSize);
  }
}

CUresult copy(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream = nullptr) {
  CUDA_MEMCPY3D rows{};
  rows.srcMemoryType = rows.dstMemoryType = CU_MEMORYTYPE_UNIFIED;
  rows.dstDevice = to;
  rows.srcDevice = from;
  rows.WidthInBytes = size;
  rows.Height = rows.Depth = 1;
  return cuMemcpy3DAsync(&rows, stream);
}

template <class Value>
CUresult fill(CUdeviceptr to, Value value, size_t width, CUstream stream, size_t rows = 1, size_t pitch = 0) {
  return submit({.type = CU_GRAPH_NODE_TYPE_MEMSET, .fill = {to, pitch, value, sizeof value, width, rows}},
                stream);
}

CUdeviceptr address_of(const void* pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }

}  // namespace

void set_kernel(CUgraphNode_st& node, const CUDA_KERNEL_NODE_PARAMS& kernel) {
  const auto& parameters = kernel.func->parameters;
  std::vector<char> bytes(parameters.empty() ? 0 : parameters.back().first + parameters.back().second);
  std::vector<void*> arguments;
  for (const auto& [offset, size] : parameters) {
    const void* value =
        kernel.extra ? static_cast<char*>(kernel.extra[1]) + offset : kernel.kernelParams[arguments.size()];
    arguments.push_back(memcpy(&bytes[offset], value, size));
  }
  node.bytes = std::move(bytes);
  node.arguments = std::move(arguments);
  node.kernel = kernel;
  node.kernel.kernelParams = node.arguments.data();
  node.kernel.extra = nullptr;
}

void run_node(CUgraphNode_st& node) {
  if (!node.is_enabled) return;
  if (node.type == CU_GRAPH_NODE_TYPE_KERNEL)
    node.kernel.func->run(node.kernel.func->function, node.arguments.data());
  if (node.type == CU_GRAPH_NODE_TYPE_MEMCPY) run_copy(node.copy);
  if (node.type == CU_GRAPH_NODE_TYPE_MEMSET) run_fill(node.fill);
  if (node.type != CU_GRAPH_NODE_TYPE_GRAPH) return;
  for (CUgraphNode_st& inner : node.child->nodes) run_node(inner);
}

}  // namespace driver_double

using namespace driver_double;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

CUfunction double_add_kernel(const char* symbol, void (*run)(void (*)(), void**), void (*function)(),
                             size_t count, const size_t* sizes, const size_t* alignments) {
  const std::scoped_lock lock(state.mutex);
  CUfunc_st& kernel = kernels.emplace_back(CUfunc_st{symbol, run, function, {}});
  for (size_t i = 0, end = 0; i < count; ++i) {
    const size_t offset = (end + alignments[i] - 1) / alignments[i] * alignments[i];
    kernel.parameters.emplace_back(offset, sizes[i]);
    end = offset + sizes[i];
  }
  return &kernel;
}
char* double_bytes_at(CUdeviceptr address) { return bytes_at(address); }
int double_failed_queries() { return failed_queries; }

CUresult cuModuleLoadData(CUmodule*, const void*) { return CUDA_ERROR_NOT_SUPPORTED; }
CUresult cuModuleUnload(CUmodule) { return CUDA_ERROR_NOT_SUPPORTED; }
CUresult cuModuleGetFunction(CUfunction*, CUmodule, const char*) { return CUDA_ERROR_NOT_SUPPORTED; }
CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int*, CUfunction, int, size_t) {
  return CUDA_ERROR_NOT_SUPPORTED;
}

// Every library holds a twin of each kernel that was added.
CUresult cuLibraryGetKernel(CUkernel* handle, CUlibrary, const char* symbol) {
  const std::scoped_lock lock(state.mutex);
  for (CUfunc_st kernel : kernels) {
    kernel.is_library_kernel = true;
    if (kernel.symbol == symbol)
      return give(handle, reinterpret_cast<CUkernel>(&kernels.emplace_back(kernel)));
  }
  return CUDA_ERROR_NOT_FOUND;
}

CUresult cuFuncGetName(const char** name, CUfunction kernel) { return name_of(name, kernel, false); }
CUresult cuKernelGetName(const char** name, CUkernel kernel) {
  return name_of(name, reinterpret_cast<CUfunction>(kernel), true);
}
#ifndef DOUBLE_OLD_DRIVER
CUresult cuFuncGetParamInfo(CUfunction kernel, size_t index, size_t* offset, size_t* size) {
  return parameter_of(kernel, index, offset, size, false);
}
#endif
CUresult cuKernelGetParamInfo(CUkernel kernel, size_t index, size_t* offset, size_t* size) {
  return parameter_of(reinterpret_cast<CUfunction>(kernel), index, offset, size, true);
}

CUresult cuLaunchKernel(CUfunction kernel, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared,
                        CUstream stream, void** arguments, void** extra) {
  if (!kernel || block_x * block_y * block_z > 1024) return CUDA_ERROR_INVALID_VALUE;
  CUgraphNode_st node{CU_GRAPH_NODE_TYPE_KERNEL};
  set_kernel(node, {kernel, grid_x, grid_y, grid_z, block_x, block_y, block_z, shared, arguments, extra,
                    nullptr, nullptr});
  return submit(std::move(node), stream);
}
CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction kernel, void** arguments, void** extra) {
  return cuLaunchKernel(kernel, config->gridDimX, config->gridDimY, config->gridDimZ, config->blockDimX,
                        config->blockDimY, config->blockDimZ, config->sharedMemBytes, config->hStream,
                        arguments, extra);
}

CUresult cuStreamGetCtx(CUstream, CUcontext* context) { return cuCtxGetCurrent(context); }

CUresult cuMemcpy3DAsync(const CUDA_MEMCPY3D* copy, CUstream stream) {
  return submit({.type = CU_GRAPH_NODE_TYPE_MEMCPY, .copy = *copy}, stream);
}
CUresult cuMemcpy(CUdeviceptr to, CUdeviceptr from, size_t size) { return copy(to, from, size); }
CUresult cuMemcpyHtoD(CUdeviceptr to, const void* from, size_t size) {
  return copy(to, address_of(from), size);
}
CUresult cuMemcpyDtoH(void* to, CUdeviceptr from, size_t size) { return copy(address_of(to), from, size); }
CUresult cuMemcpyDtoD(CUdeviceptr to, CUdeviceptr from, size_t size) { return copy(to, from, size); }
CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, size_t size, CUstream stream) {
  return copy(to, address_of(from), size, stream);
}
CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, size_t size, CUstream stream) {
  return copy(address_of(to), from, size, stream);
}
CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream) {
  return copy(to, from, size, stream);
}

CUresult cuMemsetD8(CUdeviceptr to, unsigned char value, size_t count) {
  return fill(to, value, count, nullptr);
}
CUresult cuMemsetD32(CUdeviceptr to, unsigned value, size_t count) { return fill(to, value, count, nullptr); }
CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t count, CUstream stream) {
  return fill(to, value, count, stream);
}
CUresult cuMemsetD32Async(CUdeviceptr to, unsigned value, size_t count, CUstream stream) {
  return fill(to, value, count, stream);
}
CUresult cuMemsetD2D8Async(CUdeviceptr to, size_t pitch, unsigned char value, size_t width, size_t rows,
                           CUstream stream) {
  return fill(to, value, width, stream, rows, pitch);
}
CUresult cuMemsetD2D32Async(CUdeviceptr to, size_t pitch, unsigned value, size_t width, size_t rows,
                            CUstream stream) {
  return fill(to, value, width, stream, rows, pitch);
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
