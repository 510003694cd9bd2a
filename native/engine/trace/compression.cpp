#include "engine/trace/compression.hpp"

#include <dlfcn.h>

#include <string>

#include "core/base/error.hpp"

namespace gpudiff::trace {
namespace {

template <class Signature>
Signature* function_of(const char* library, const char* package, const char* name) {
  void* handle = dlopen(library, RTLD_NOW | RTLD_LOCAL);
  void* function = handle ? dlsym(handle, name) : nullptr;
  if (!function) throw Error(std::string(library) + " is missing. Install it with: apt install " + package);
  return reinterpret_cast<Signature*>(function);
}

template <class Signature>
Signature* zstd(const char* name) {
  return function_of<Signature>("libzstd.so.1", "libzstd1", name);
}

}  // namespace

std::vector<std::byte> compress_zstd(std::span<const std::byte> bytes) {
  static auto* const bound = zstd<size_t(size_t)>("ZSTD_compressBound");
  static auto* const compress = zstd<size_t(void*, size_t, const void*, size_t, int)>("ZSTD_compress");
  std::vector<std::byte> packed(bound(bytes.size()));
  const size_t size = compress(packed.data(), packed.size(), bytes.data(), bytes.size(), 1);
  if (size > packed.size()) throw Error("Zstandard could not compress a chunk.");
  packed.resize(size);
  return packed;
}

void decompress_zstd(std::span<const std::byte> from, std::span<std::byte> to) {
  static auto* const decompress = zstd<size_t(void*, size_t, const void*, size_t)>("ZSTD_decompress");
  if (decompress(to.data(), to.size(), from.data(), from.size()) != to.size())
    throw Error("compressed data is damaged.");
}

void decompress_lz4(std::span<const std::byte> from, std::span<std::byte> to) {
  static auto* const decompress =
      function_of<int(const void*, void*, int, int)>("liblz4.so.1", "liblz4-1", "LZ4_decompress_safe");
  const auto size = static_cast<int>(to.size());
  if (decompress(from.data(), to.data(), static_cast<int>(from.size()), size) != size)
    throw Error("compressed data is damaged.");
}

}  // namespace gpudiff::trace
