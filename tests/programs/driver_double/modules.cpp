// A module is its image, and every kernel belongs to the one that was loaded last.
#include <cuda.h>

namespace {
CUmodule last_module;
}

extern "C" {

CUresult cuModuleLoadDataEx(CUmodule* module, const void* image, unsigned, CUjit_option*, void**) {
  *module = last_module = static_cast<CUmodule>(const_cast<void*>(image));
  return CUDA_SUCCESS;
}

CUresult cuFuncGetModule(CUmodule* module, CUfunction) {
  *module = last_module;
  return last_module ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}
}
