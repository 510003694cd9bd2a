// What the hooks tell the library that follows launches. Each call of the driver has many forms; the hooks
// reduce them to the few below.
#pragma once

#include <cuda.h>

#include "inferior/preload/table.h"

namespace gpudiff::preload {

// Refers to a callable that outlives it.
template <class Result, class... Arguments>
class FunctionRef {
 public:
  template <class Callable>
  FunctionRef(const Callable& callable)  // NOLINT(google-explicit-constructor)
      : callable_(&callable), call_([](const void* stored, Arguments... arguments) -> Result {
          return (*static_cast<const Callable*>(stored))(arguments...);
        }) {}

  Result operator()(Arguments... arguments) const { return call_(callable_, arguments...); }

 private:
  const void* callable_;
  Result (*call_)(const void*, Arguments...);
};

// The program's own call, with its arguments as they came.
using RealCall = FunctionRef<CUresult>;

struct LaunchCall {
  CUfunction function;
  CUlaunchConfig config;  // Its stream is never null.
  void** parameters;
  void** extra;
};

// `depth` slices of `height` rows of `width` bytes.
struct Region {
  uint64_t address = 0;  // 0 for a CUDA array, which has none.
  uint64_t width = 0;
  uint64_t height = 1;
  uint64_t depth = 1;
  uint64_t row_pitch = 0;
  uint64_t slice_pitch = 0;

  // From the first byte to the last, gaps included.
  uint64_t span() const {
    return width && height && depth ? (depth - 1) * slice_pitch + (height - 1) * row_pitch + width : 0;
  }

  bool contains(uint64_t byte) const {
    uint64_t offset = byte - address;
    if (address == 0 || offset >= span()) return false;
    if (depth > 1 && slice_pitch) offset %= slice_pitch;
    if (height == 1 || !row_pitch) return offset < width;
    return offset / row_pitch < height && offset % row_pitch < width;
  }
};

// A fill has a value, and a copy has a source.
struct Movement {
  Region destination;
  Region source{};
  uint64_t value = 0;
  unsigned value_size = 0;
};

// For CUDA_MEMCPY3D and CUDA_MEMCPY3D_PEER.
template <class Copy>
Movement movement_of(const Copy& copy) {
  const auto region = [&](CUmemorytype type, const void* host, CUdeviceptr device, uint64_t x, uint64_t y,
                          uint64_t z, uint64_t pitch, uint64_t rows) {
    const uint64_t base = type == CU_MEMORYTYPE_HOST ? reinterpret_cast<uint64_t>(host) : device;
    const uint64_t address = type == CU_MEMORYTYPE_ARRAY ? 0 : base + (z * rows + y) * pitch + x;
    return Region{address, copy.WidthInBytes, copy.Height, copy.Depth, pitch, pitch * rows};
  };
  return {region(copy.dstMemoryType, copy.dstHost, copy.dstDevice, copy.dstXInBytes, copy.dstY, copy.dstZ,
                 copy.dstPitch, copy.dstHeight),
          region(copy.srcMemoryType, copy.srcHost, copy.srcDevice, copy.srcXInBytes, copy.srcY, copy.srcZ,
                 copy.srcPitch, copy.srcHeight)};
}

struct TransferCall {
  const char* function;
  CUstream stream;  // Never null.
  bool is_synchronous;
  size_t count;  // More than one in a batch. A member that writes nothing has no width.
  FunctionRef<Movement, size_t> member;
};

struct LoadCall {
  const void* image;
  const char* path;
  bool is_library;
  void** handle;
};

class Listener {
 public:
  virtual CUresult launch(const LaunchCall& call, RealCall real) = 0;
  virtual CUresult transfer(const TransferCall& call, RealCall real) = 0;

  // `real` loads the image that it is given, or the file if that is null.
  virtual CUresult load(const LoadCall& call, FunctionRef<CUresult, const void*> real) = 0;
  virtual void unloading(void* module_or_library) = 0;
  virtual void found_kernel(CUkernel kernel, CUlibrary library) = 0;

  virtual CUresult launch_graph(CUgraphExec graph, CUstream stream, RealCall real) = 0;
  virtual void instantiated(CUgraphExec graph, CUgraph source, uint64_t flags) = 0;
  virtual void replaced(CUgraphExec graph, CUgraph source) = 0;
  // `repeat` makes the same change to a node of an ordinary graph.
  virtual void changed(CUgraphExec graph, CUgraphNode node, FunctionRef<CUresult, CUgraphNode> repeat) = 0;
  virtual void replaced_child(CUgraphExec graph, CUgraphNode node, CUgraph child) = 0;
  virtual void enabled(CUgraphExec graph, CUgraphNode node, bool is_enabled) = 0;
  virtual void destroying(CUgraphExec graph) = 0;

  // The stream is null unless the call takes one.
  virtual void allocated(uint64_t base, uint64_t size, gpudiff_kind kind, CUstream stream) = 0;
  virtual void made_accessible(uint64_t base, uint64_t size) = 0;
  // The size is 0 unless it may cover several mappings.
  virtual void freeing(uint64_t base, uint64_t size, CUstream stream) = 0;
  // Another process or a device is about to be let into the allocation at that address. With 0: into any
  // mapping of virtual memory.
  virtual void sharing(uint64_t address) = 0;
  virtual void made_physical(CUmemGenericAllocationHandle gpu_memory) = 0;
  virtual void made_surface(CUsurfObject surface) = 0;
  // Whether a release is the last of a primary context is certain only afterwards.
  virtual void context_ending(CUcontext context) = 0;
  virtual void context_ended(CUcontext context) = 0;

 protected:
  ~Listener() = default;
};

// Null until the program calls cuInit, and after that unless a debugger or the environment asks for one.
extern Listener* listener;

// What the null stream means depends on which twin of a function is called.
template <bool kPerThread>
CUstream explicit_stream(CUstream stream = nullptr) {
  return stream ? stream : kPerThread ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
}

template <class... Arguments>
constexpr bool kTakesStream = (__is_same(Arguments, CUstream) || ...);

// Null if a call takes none.
template <class... Arguments>
CUstream stream_among(Arguments... arguments) {
  CUstream found = nullptr;
  [[maybe_unused]] const auto look = [&]<class Argument>([[maybe_unused]] Argument argument) {
    if constexpr (__is_same(Argument, CUstream)) found = argument;
  };
  (look(arguments), ...);
  return found;
}

}  // namespace gpudiff::preload

// Rows for a function and its twin, whose handler is a template on whether it is the twin. The twins came in
// CUDA 7.
#define GPUDIFF_TWINS(X, suffix, symbol, name, since, handler, ...) \
  X(symbol, name, since, handler<false>, __VA_ARGS__)               \
  X(symbol##suffix, name, ((since) < 7000 ? 7000 : (since)), handler<true>, __VA_ARGS__)
