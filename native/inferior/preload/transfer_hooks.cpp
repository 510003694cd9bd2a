// Hooks of the functions that copy and fill. Those that write only a CUDA array are left alone.
#include "inferior/preload/hook.hpp"
#include "inferior/preload/listener.hpp"

// The plain names of these are symbols too, with older parameters or behaviour.
#undef cuMemcpyBatchAsync
#undef cuMemcpy3DBatchAsync
#undef cuStreamBatchMemOp
#undef cuStreamWriteValue32
#undef cuStreamWriteValue64

namespace gpudiff::preload {
namespace {

struct Batch {
  size_t count;
  FunctionRef<Movement, size_t> member;
};

Movement linear(uint64_t destination, uint64_t source, size_t size) {
  return {{destination, size}, {source, size}};
}

template <class Value>
Movement filled(uint64_t destination, Value value, size_t count, size_t rows = 1, size_t pitch = 0) {
  return {{destination, count * sizeof value, rows, 1, pitch}, {}, value, sizeof value};
}

// The describe() of each kind of call takes its arguments, and gives `use` what that moves. An
// asynchronous twin has the same, and a stream.

template <class Use>
CUresult one(const Use& use, const Movement& movement) {
  return use(Batch{1, [&](size_t) { return movement; }});
}

struct Linear {
  template <class To, class From, class... Stream>
  static CUresult describe(const auto& use, To to, From from, size_t size, Stream... /*stream*/) {
    return one(use, linear((uint64_t)to, (uint64_t)from, size));
  }
};

struct Peer {
  template <class... Stream>
  static CUresult describe(const auto& use, CUdeviceptr to, CUcontext /*context*/, CUdeviceptr from,
                           CUcontext /*context*/, size_t size, Stream... /*stream*/) {
    return one(use, linear(to, from, size));
  }
};

struct FromArray {
  template <class To, class... Stream>
  static CUresult describe(const auto& use, To to, CUarray /*from*/, size_t /*offset*/, size_t size,
                           Stream... /*stream*/) {
    return one(use, linear((uint64_t)to, 0, size));
  }
};

struct Rows {
  template <class... Stream>
  static CUresult describe(const auto& use, const CUDA_MEMCPY2D* rows, Stream... /*stream*/) {
    CUDA_MEMCPY3D copy{};
    if (rows) {
      copy = {rows->srcXInBytes,
              rows->srcY,
              0,
              0,
              rows->srcMemoryType,
              rows->srcHost,
              rows->srcDevice,
              nullptr,
              nullptr,
              rows->srcPitch,
              0,
              rows->dstXInBytes,
              rows->dstY,
              0,
              0,
              rows->dstMemoryType,
              rows->dstHost,
              rows->dstDevice,
              nullptr,
              nullptr,
              rows->dstPitch,
              0,
              rows->WidthInBytes,
              rows->Height,
              1};
    }
    return one(use, movement_of(copy));
  }
};

struct Slices {
  template <class Copy, class... Stream>
  static CUresult describe(const auto& use, const Copy* copy, Stream... /*stream*/) {
    return one(use, copy ? movement_of(*copy) : Movement{});
  }
};

struct Fill {
  template <class Value, class... Stream>
  static CUresult describe(const auto& use, CUdeviceptr to, Value value, size_t count, Stream... /*stream*/) {
    return one(use, filled(to, value, count));
  }
};

struct FillRows {
  template <class Value, class... Stream>
  static CUresult describe(const auto& use, CUdeviceptr to, size_t pitch, Value value, size_t width,
                           size_t rows, Stream... /*stream*/) {
    return one(use, filled(to, value, width, rows, pitch));
  }
};

struct Write {
  template <class Value>
  static CUresult describe(const auto& use, CUstream /*stream*/, CUdeviceptr to, Value value,
                           unsigned /*flags*/) {
    return one(use, filled(to, value, 1));
  }
};

struct WriteBatch {
  static CUresult describe(const auto& use, CUstream /*stream*/, unsigned count,
                           CUstreamBatchMemOpParams* members, unsigned /*flags*/) {
    return use(Batch{members ? count : 0, [&](size_t i) {
                       const auto& write = members[i].writeValue;
                       if (write.operation == CU_STREAM_MEM_OP_WRITE_VALUE_32)
                         return filled(write.address, write.value, 1);
                       const bool is_wide = write.operation == CU_STREAM_MEM_OP_WRITE_VALUE_64;
                       return is_wide ? filled(write.address, write.value64, 1) : Movement{};
                     }});
  }
};

struct LinearBatch {
  template <class... Rest>
  static CUresult describe(const auto& use, CUdeviceptr* to, CUdeviceptr* from, size_t* sizes, size_t count,
                           Rest... /*rest*/) {
    return use(
        Batch{to && from && sizes ? count : 0, [&](size_t i) { return linear(to[i], from[i], sizes[i]); }});
  }
};

#if CUDA_VERSION >= 12080
struct SlicesBatch {
  // Extents count bytes between pointers. With an array they count its elements, whose size is not given.
  static Region region(const CUmemcpy3DOperand& side, const CUextent3D& extent) {
    if (side.type != CU_MEMCPY_OPERAND_TYPE_POINTER) return {0, extent.width, extent.height, extent.depth};
    const uint64_t pitch = side.op.ptr.rowLength ? side.op.ptr.rowLength : extent.width;
    const uint64_t rows = side.op.ptr.layerHeight ? side.op.ptr.layerHeight : extent.height;
    return {side.op.ptr.ptr, extent.width, extent.height, extent.depth, pitch, pitch * rows};
  }

  template <class... Rest>
  static CUresult describe(const auto& use, size_t count, CUDA_MEMCPY3D_BATCH_OP* members, Rest... /*rest*/) {
    return use(Batch{members ? count : 0, [&](size_t i) {
                       return Movement{region(members[i].dst, members[i].extent),
                                       region(members[i].src, members[i].extent)};
                     }});
  }
};
#endif

template <class Kind, bool kPerThread>
struct Handler {
  const char* function;

  template <class... Arguments>
  CUresult operator()(Real<Arguments...> real, Arguments... arguments) const {
    const auto call = [&] { return real(arguments...); };
    if (!listener) return call();
    const auto use = [&](const Batch& batch) {
      const CUstream stream = explicit_stream<kPerThread>(stream_among(arguments...));
      return listener->transfer({function, stream, !kTakesStream<Arguments...>, batch.count, batch.member},
                                call);
    };
    return Kind::describe(use, arguments...);
  }
};

template <class Kind>
struct Handlers {
  using Legacy = Handler<Kind, false>;
  using PerThread = Handler<Kind, true>;
};

#define TRANSFER(X, suffix, symbol, name, since, Kind, ...)         \
  X(symbol, name, since, Handlers<Kind>::Legacy{name}, __VA_ARGS__) \
  X(symbol##suffix, name, ((since) < 7000 ? 7000 : (since)), Handlers<Kind>::PerThread{name}, __VA_ARGS__)
// A synchronous function and its asynchronous twin.
#define PAIR(X, symbol, async_symbol, name, since, Kind, ...) \
  TRANSFER(X, _ptds, symbol, name, since, Kind, __VA_ARGS__)  \
  TRANSFER(X, _ptsz, async_symbol, name "Async", since, Kind, __VA_ARGS__, CUstream)
#define FILLS(X, bits, Value)                                                                              \
  PAIR(X, cuMemsetD##bits##_v2, cuMemsetD##bits##Async, "cuMemsetD" #bits, 3020, Fill, CUdeviceptr, Value, \
       size_t)                                                                                             \
  PAIR(X, cuMemsetD2D##bits##_v2, cuMemsetD2D##bits##Async, "cuMemsetD2D" #bits, 3020, FillRows,           \
       CUdeviceptr, size_t, Value, size_t, size_t)
#define HOOKS(X)                                                                                             \
  PAIR(X, cuMemcpy, cuMemcpyAsync, "cuMemcpy", 4000, Linear, CUdeviceptr, CUdeviceptr, size_t)               \
  PAIR(X, cuMemcpyHtoD_v2, cuMemcpyHtoDAsync_v2, "cuMemcpyHtoD", 3020, Linear, CUdeviceptr, const void*,     \
       size_t)                                                                                               \
  PAIR(X, cuMemcpyDtoH_v2, cuMemcpyDtoHAsync_v2, "cuMemcpyDtoH", 3020, Linear, void*, CUdeviceptr, size_t)   \
  PAIR(X, cuMemcpyDtoD_v2, cuMemcpyDtoDAsync_v2, "cuMemcpyDtoD", 3020, Linear, CUdeviceptr, CUdeviceptr,     \
       size_t)                                                                                               \
  PAIR(X, cuMemcpyPeer, cuMemcpyPeerAsync, "cuMemcpyPeer", 4000, Peer, CUdeviceptr, CUcontext, CUdeviceptr,  \
       CUcontext, size_t)                                                                                    \
  PAIR(X, cuMemcpyAtoH_v2, cuMemcpyAtoHAsync_v2, "cuMemcpyAtoH", 3020, FromArray, void*, CUarray, size_t,    \
       size_t)                                                                                               \
  TRANSFER(X, _ptds, cuMemcpyAtoD_v2, "cuMemcpyAtoD", 3020, FromArray, CUdeviceptr, CUarray, size_t, size_t) \
  PAIR(X, cuMemcpy2D_v2, cuMemcpy2DAsync_v2, "cuMemcpy2D", 3020, Rows, const CUDA_MEMCPY2D*)                 \
  TRANSFER(X, _ptds, cuMemcpy2DUnaligned_v2, "cuMemcpy2DUnaligned", 3020, Rows, const CUDA_MEMCPY2D*)        \
  PAIR(X, cuMemcpy3D_v2, cuMemcpy3DAsync_v2, "cuMemcpy3D", 3020, Slices, const CUDA_MEMCPY3D*)               \
  PAIR(X, cuMemcpy3DPeer, cuMemcpy3DPeerAsync, "cuMemcpy3DPeer", 4000, Slices, const CUDA_MEMCPY3D_PEER*)    \
  FILLS(X, 8, unsigned char)                                                                                 \
  FILLS(X, 16, unsigned short)                                                                               \
  FILLS(X, 32, unsigned)                                                                                     \
  TRANSFER(X, _ptsz, cuStreamWriteValue32, "cuStreamWriteValue32", 8000, Write, CUstream, CUdeviceptr,       \
           cuuint32_t, unsigned)                                                                             \
  TRANSFER(X, _ptsz, cuStreamWriteValue32_v2, "cuStreamWriteValue32", 11070, Write, CUstream, CUdeviceptr,   \
           cuuint32_t, unsigned)                                                                             \
  TRANSFER(X, _ptsz, cuStreamWriteValue64, "cuStreamWriteValue64", 9000, Write, CUstream, CUdeviceptr,       \
           cuuint64_t, unsigned)                                                                             \
  TRANSFER(X, _ptsz, cuStreamWriteValue64_v2, "cuStreamWriteValue64", 11070, Write, CUstream, CUdeviceptr,   \
           cuuint64_t, unsigned)                                                                             \
  TRANSFER(X, _ptsz, cuStreamBatchMemOp, "cuStreamBatchMemOp", 8000, WriteBatch, CUstream, unsigned,         \
           CUstreamBatchMemOpParams*, unsigned)                                                              \
  TRANSFER(X, _ptsz, cuStreamBatchMemOp_v2, "cuStreamBatchMemOp", 11070, WriteBatch, CUstream, unsigned,     \
           CUstreamBatchMemOpParams*, unsigned)                                                              \
  TRANSFER(X, _ptsz, cuMemcpyBatchAsync, "cuMemcpyBatchAsync", 12080, LinearBatch, CUdeviceptr*,             \
           CUdeviceptr*, size_t*, size_t, void*, size_t*, size_t, size_t*, CUstream)                         \
  TRANSFER(X, _ptsz, cuMemcpyBatchAsync_v2, "cuMemcpyBatchAsync", 13000, LinearBatch, CUdeviceptr*,          \
           CUdeviceptr*, size_t*, size_t, void*, size_t*, size_t, CUstream)
GPUDIFF_DEFINE_HOOKS(HOOKS);

#if CUDA_VERSION >= 12080
#define NEWER_HOOKS(X)                                                                            \
  TRANSFER(X, _ptsz, cuMemcpy3DBatchAsync, "cuMemcpy3DBatchAsync", 12080, SlicesBatch, size_t,    \
           CUDA_MEMCPY3D_BATCH_OP*, size_t*, unsigned long long, CUstream)                        \
  TRANSFER(X, _ptsz, cuMemcpy3DBatchAsync_v2, "cuMemcpy3DBatchAsync", 13000, SlicesBatch, size_t, \
           CUDA_MEMCPY3D_BATCH_OP*, unsigned long long, CUstream)
GPUDIFF_DEFINE_HOOKS(NEWER_HOOKS);
#endif

}  // namespace
}  // namespace gpudiff::preload
