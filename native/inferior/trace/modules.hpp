// Finds a kernel's module, and in it the variables that the kernel can read and write besides its arguments.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/trace/image.hpp"
#include "inferior/launches/events.hpp"

namespace gpudiff::trace {

struct Variable {
  std::string name;
  uint64_t address;
  uint64_t size;
};

struct KernelFacts {
  void* owner = nullptr;  // Its library or module, if that is known.
  std::vector<Variable> variables;
  bool has_shared_memory = true;  // Of a fixed size.
  // Why it must not be repeated. Empty if its module shows no reason.
  std::string obstacle;
  bool has_no_atomics = false;  // False where that is not known.
};

class Modules {
 public:
  void loaded(const launches::ModuleLoad& load);
  void unloading(void* handle);

  // In the current context.
  KernelFacts examine(const launches::Kernel& kernel, unsigned capability);

 private:
  struct Image {
    uint64_t order;
    bool is_library;
    std::span<const std::byte> bytes;
    std::vector<std::byte> copy;  // Unless the image is part of a loaded file.
    std::optional<ModuleFacts> facts;
  };
  void* owner_of(const launches::Kernel& kernel, CUfunction function, CUmodule module);

  std::map<void*, Image> images_;
  uint64_t loads_ = 0;
};

}  // namespace gpudiff::trace
