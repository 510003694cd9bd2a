// The contents of buffers, kept beside a trace. Each distinct chunk is stored once, compressed.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "core/base/descriptor.hpp"

namespace gpudiff::trace {

class StoreWriter {
 public:
  explicit StoreWriter(const std::string& path);

  bool has(uint64_t digest) const { return digest == 0 || states_.contains(digest); }
  void add(uint64_t digest, std::span<const std::byte> bytes);
  uint64_t size() const { return size_; }

 private:
  void append(uint32_t type, uint64_t key, std::span<const std::byte> bytes);

  Descriptor file_;
  uint64_t size_ = 0;
  std::unordered_set<uint64_t> states_;
  std::unordered_set<uint64_t> chunks_;
};

class StoreReader {
 public:
  // A file that does not exist holds nothing.
  explicit StoreReader(const std::string& path);

  // The contents with that digest, cut or padded with zeros to `size`. Empty if they were not kept.
  std::optional<std::vector<std::byte>> load(uint64_t digest, uint64_t size) const;

 private:
  struct Extent {
    uint64_t offset;
    uint32_t size;
  };
  std::vector<std::byte> read(const Extent& extent) const;

  std::string path_;
  Descriptor file_;
  std::unordered_map<uint64_t, Extent> states_;
  std::unordered_map<uint64_t, Extent> chunks_;
};

}  // namespace gpudiff::trace
