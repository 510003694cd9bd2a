#include "inferior/trace/modules.hpp"

#include <cxxabi.h>
#include <dlfcn.h>

#include <algorithm>
#include <fstream>
#include <memory>

#include "inferior/launches/driver.hpp"

namespace gpudiff::trace {
namespace {

constexpr size_t kMostVariables = 64;

std::vector<std::byte> read_file(const char* path) {
  std::ifstream file(path, std::ios::binary | std::ios::ate);
  std::vector<std::byte> bytes(file ? static_cast<size_t>(file.tellg()) : 0);
  file.seekg(0).read(reinterpret_cast<char*>(bytes.data()), static_cast<std::streamsize>(bytes.size()));
  return bytes;
}

std::string readable(const std::string& symbol) {
  const std::unique_ptr<char, decltype(&free)> name(
      symbol.starts_with("_Z") ? abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr) : nullptr,
      free);
  return name ? name.get() : symbol;
}

bool has_function(CUlibrary library, const std::string& symbol, CUfunction function) {
  CUkernel kernel = nullptr;
  CUfunction its_function = nullptr;
  return GPUDIFF_TRY(cuLibraryGetKernel, &kernel, library, symbol.c_str()) == CUDA_SUCCESS &&
         GPUDIFF_TRY(cuKernelGetFunction, &its_function, kernel) == CUDA_SUCCESS && its_function == function;
}

}  // namespace

void Modules::loaded(const launches::ModuleLoad& load) {
  if (load.result != CUDA_SUCCESS) return;
  Image& image = images_[load.handle] = {++loads_, load.is_library, {}, {}, std::nullopt};
  Dl_info file{};
  if (load.image) image.bytes = image_at(load.image);
  if (load.image && dladdr(image.bytes.data(), &file)) return;
  image.copy = load.image ? std::vector(image.bytes.begin(), image.bytes.end()) : read_file(load.path);
  image.bytes = image.copy;
}

void Modules::unloading(void* handle) { images_.erase(handle); }

void* Modules::owner_of(const launches::Kernel& kernel, CUfunction function, CUmodule module) {
  void* owner = module;
  if (kernel.is_library_kernel) {
    using GetLibrary = CUresult (*)(void**, CUfunction);
    GPUDIFF_TRY_AS(GetLibrary, "cuKernelGetLibrary", &owner, kernel.handle);
  }
  if (images_.contains(owner)) return owner;
  // The driver does not say which library a module is of. Libraries load on first use, so the last is
  // likeliest.
  std::map<uint64_t, void*, std::greater<>> libraries;
  for (const auto& [handle, image] : images_) {
    if (image.is_library) libraries[image.order] = handle;
  }
  for (const auto& [order, handle] : libraries) {
    if (has_function(static_cast<CUlibrary>(handle), kernel.symbol, function)) return handle;
  }
  return nullptr;
}

KernelFacts Modules::examine(const launches::Kernel& kernel, unsigned capability) {
  KernelFacts facts;
  try {
    CUfunction function = kernel.handle;
    if (kernel.is_library_kernel)
      GPUDIFF_CALL(cuKernelGetFunction, &function, reinterpret_cast<CUkernel>(kernel.handle));
    int shared_bytes = 1;
    GPUDIFF_TRY(cuFuncGetAttribute, &shared_bytes, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, function);
    facts.has_shared_memory = shared_bytes > 0;
    CUmodule module = nullptr;
    GPUDIFF_CALL(cuFuncGetModule, &module, function);
    facts.owner = owner_of(kernel, function, module);
    if (!facts.owner) throw Error("its module was loaded unseen");
    Image* const image = &images_.at(facts.owner);
    if (!image->facts) image->facts = read_module(image->bytes, capability);
    facts.has_no_atomics = image->facts->kernels_without_atomics.contains(kernel.symbol);
    if (image->facts->variables.size() > kMostVariables)
      throw Error("there are more than " + std::to_string(kMostVariables));
    for (const std::string& symbol : image->facts->variables) {
      CUdeviceptr address = 0;
      size_t size = 0;
      GPUDIFF_CALL(cuModuleGetGlobal, &address, &size, module, symbol.c_str());
      facts.variables.push_back({readable(symbol), address, size});
    }
    if (image->facts->may_all_have_effects || image->facts->kernels_with_effects.contains(kernel.symbol)) {
      facts.obstacle = "it prints, allocates or launches";
    }
  } catch (const Error& error) {
    facts.obstacle = std::string("its __device__ variables cannot be restored (") + error.what() + ")";
  }
  return facts;
}

}  // namespace gpudiff::trace
