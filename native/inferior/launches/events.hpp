// What the program asks of the GPU, as observers see it.
#pragma once

#include <cuda.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "inferior/preload/listener.hpp"

namespace gpudiff::launches {

// Where in the program a call was made. Equal sites are one object, which is never freed.
struct CallSite {
  uint32_t id;                             // From 1, in order of first use.
  std::vector<uint64_t> return_addresses;  // Innermost first, from the caller of the driver on.
  std::string python_file;                 // The innermost frame outside installed packages, or empty.
  int python_line = 0;
};

struct Parameter {
  uint32_t offset;
  uint32_t size;
};

// One loaded kernel. It is never freed, so it may be kept after its module is unloaded.
struct Kernel {
  uint32_t id;            // From 1, in order of first use.
  std::string symbol;     // As the driver has it, usually mangled.
  std::string signature;  // "void ns::scale<float>(float*, int)"
  std::string name;       // "ns::scale". Calls are counted by this, so over all template instances.
  CUfunction handle;      // A CUkernel if `is_library_kernel`.
  bool is_library_kernel;
  std::optional<std::vector<Parameter>> parameters;  // Always known in a launch that an observer sees.
};

struct Allocation {
  uint64_t base;
  uint64_t size;
  uint64_t number;  // From 1, in the program's order.
  gpudiff_kind kind;
  CUcontext context;  // Current when it was made.
  const CallSite* site;
};

// An aligned word of a launch's parameters that points into a live allocation. Stale padding can be one.
struct Pointer {
  uint32_t parameter;
  uint32_t offset;  // Within that parameter: not 0 only inside a struct.
  uint64_t address;
  Allocation allocation;
};

struct Launch {
  uint64_t number;     // From 1. A launch into a capture has none: it counts when its graph runs.
  uint64_t call;       // From 1, among the launches of kernels with this name.
  uint64_t transfers;  // How many copies and fills came before it.
  const Kernel* kernel;
  const CallSite* site;
  CUcontext context;
  CUstream stream;  // Never null: the default stream is CU_STREAM_LEGACY or CU_STREAM_PER_THREAD.
  std::array<unsigned, 3> grid;
  std::array<unsigned, 3> block;
  unsigned shared_bytes;
  std::vector<CUlaunchAttribute> attributes;  // A cooperative launch has that attribute.
  bool in_graph;
  std::vector<std::byte> bytes;  // All parameters, laid out as kernel->parameters says. Padding between is 0.
  std::vector<Pointer> pointers;
  // What the pointers reach, once each, in their order. Mappings of virtual memory that adjoin one are
  // included.
  std::vector<Allocation> allocations;

  // An observer may set these in before(): another function with the same parameters to launch in the
  // kernel's place, or that it has made the launch itself.
  CUfunction substitute = nullptr;
  bool is_issued = false;

  CUresult result = CUDA_SUCCESS;  // Of the call that queued it. Known in after().

  std::span<const std::byte> argument(size_t index) const;
  bool is_cooperative() const;
  // Queues it once more, unseen, with another function or on another stream if one is given. Attributes that
  // signal events or let it overlap the launch before it are left out.
  CUresult issue(CUfunction function = nullptr, CUstream on = nullptr) const;
};

using preload::Region;

// A copy or a fill. cuStreamWriteValue is a fill, and a batch is one transfer for each of its members.
struct Transfer {
  enum class Kind { copy, fill };

  Kind kind;
  const char* function;  // The driver's, such as "cuMemcpyHtoD".
  uint64_t number;       // From 1, among transfers.
  uint64_t launches;     // How many launches came before it.
  const CallSite* site;
  CUcontext context;
  CUstream stream;  // Never null. That of a synchronous call is the default stream.
  bool is_synchronous;
  bool in_graph;
  Region destination;
  Region source;  // Of a copy.
  // Empty for pageable host memory, arrays and __device__ variables.
  std::optional<Allocation> destination_allocation;
  std::optional<Allocation> source_allocation;
  uint64_t value = 0;  // Of a fill, with its size in bytes.
  unsigned value_size = 0;

  CUresult result = CUDA_SUCCESS;
};

struct ModuleLoad {
  // A cubin, a fatbin, the runtime's wrapper of one, or PTX. Null when a file is loaded. An observer may put
  // another image here in before(), for either kind of load, and must keep that alive.
  const void* image;
  const char* path;
  bool is_library;

  CUresult result = CUDA_SUCCESS;
  void* handle = nullptr;  // A CUlibrary or a CUmodule. Known in after().
};

// Work that ran without observers seeing it launch by launch.
struct Unchecked {
  std::string reason;  // Such as "a graph with a conditional node was run whole".
  uint64_t first_launch;
  std::vector<const Kernel*> kernels;  // One for each launch, from the first on. Empty where unknown.
  CUcontext context;
  CUstream stream;
  const CallSite* site;
  bool is_complete = false;  // Whether it can have run no kernel but those.
};

}  // namespace gpudiff::launches
