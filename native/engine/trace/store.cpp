#include "engine/trace/store.hpp"

#include <fcntl.h>
#include <sys/uio.h>

#include <algorithm>
#include <array>

#include "core/base/error.hpp"
#include "core/base/parallel.hpp"
#include "engine/trace/compression.hpp"
#include "engine/trace/scan.hpp"

namespace gpudiff::trace {
namespace {

enum RecordType : uint8_t { kChunk = 1, kState };

struct RecordHeader {
  uint32_t type;
  uint32_t size;
  uint64_t key;
};

// Zero for a chunk of zeros, which is not stored.
uint64_t key_of(std::span<const std::byte> chunk) {
  uint64_t key = 0;
  for (uint64_t index = 0; 8 * index < chunk.size(); ++index)
    key += hash_word(word_at(chunk.data(), chunk.size(), index), index);
  return key;
}

template <class Work>
void for_each_in_parallel(size_t count, const Work& work) {
  const size_t workers = std::clamp<size_t>(count / 16, 1, core_count());
  run_parallel(workers, [&](size_t worker) {
    for (size_t index = worker; index < count; index += workers) work(index);
  });
}

}  // namespace

StoreWriter::StoreWriter(const std::string& path)
    : file_(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666)) {
  if (!file_) throw_errno("cannot make " + path);
}

void StoreWriter::append(uint32_t type, uint64_t key, std::span<const std::byte> bytes) {
  RecordHeader header{type, static_cast<uint32_t>(bytes.size()), key};
  const std::array<iovec, 2> parts = {
      {{&header, sizeof header}, {const_cast<std::byte*>(bytes.data()), bytes.size()}}};
  const size_t length = sizeof header + bytes.size();
  errno = ENOSPC;  // What a short write means.
  if (writev(file_.get(), parts.data(), parts.size()) != static_cast<ssize_t>(length))
    throw_errno("cannot keep the trace's data");
  size_ += length;
}

void StoreWriter::add(uint64_t digest, std::span<const std::byte> bytes) {
  const auto chunk = [&](size_t index) {
    return bytes.subspan(index * kChunkBytes,
                         std::min<size_t>(kChunkBytes, bytes.size() - index * kChunkBytes));
  };
  std::vector<uint64_t> keys(divide_up<size_t>(bytes.size(), kChunkBytes));
  for_each_in_parallel(keys.size(), [&](size_t index) { keys[index] = key_of(chunk(index)); });
  std::vector<size_t> fresh;
  for (size_t index = 0; index < keys.size(); ++index) {
    if (keys[index] != 0 && chunks_.insert(keys[index]).second) fresh.push_back(index);
  }
  std::vector<std::vector<std::byte>> packed(fresh.size());
  for_each_in_parallel(fresh.size(), [&](size_t index) {
    std::vector<std::byte> padded(kChunkBytes);
    std::ranges::copy(chunk(fresh[index]), padded.begin());
    packed[index] = compress_zstd(padded);
  });
  for (size_t index = 0; index < fresh.size(); ++index) append(kChunk, keys[fresh[index]], packed[index]);
  append(kState, digest, std::as_bytes(std::span(keys)));
  states_.insert(digest);
}

StoreReader::StoreReader(const std::string& path)
    : path_(path), file_(open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
  if (!file_ && errno != ENOENT) throw_errno("cannot read " + path);
  const auto end = static_cast<uint64_t>(file_ ? lseek(file_.get(), 0, SEEK_END) : 0);
  RecordHeader header{};
  for (uint64_t at = 0; at + sizeof header <= end; at += sizeof header + header.size) {
    if (pread(file_.get(), &header, sizeof header, static_cast<off_t>(at)) != sizeof header)
      throw_errno("cannot read " + path);
    if (at + sizeof header + header.size > end) break;
    if (header.type != kChunk && header.type != kState) continue;
    (header.type == kChunk ? chunks_ : states_)[header.key] = {at + sizeof header, header.size};
  }
}

std::vector<std::byte> StoreReader::read(const Extent& extent) const {
  std::vector<std::byte> bytes(extent.size);
  if (pread(file_.get(), bytes.data(), bytes.size(), static_cast<off_t>(extent.offset)) != extent.size)
    throw_errno("cannot read " + path_);
  return bytes;
}

std::optional<std::vector<std::byte>> StoreReader::load(uint64_t digest, uint64_t size) const {
  const auto state = states_.find(digest);
  if (digest != 0 && state == states_.end()) return std::nullopt;
  const std::vector<std::byte> keys = digest == 0 ? std::vector<std::byte>() : read(state->second);
  const size_t count = std::min(keys.size() / 8, divide_up<size_t>(size, kChunkBytes));
  std::vector<std::byte> bytes(std::max<size_t>(size, count * kChunkBytes));
  for_each_in_parallel(count, [&](size_t index) {
    const uint64_t key = word_at(keys.data(), keys.size(), index);
    if (key == 0) return;
    const std::span<std::byte> chunk = std::span(bytes).subspan(index * kChunkBytes, kChunkBytes);
    if (const auto found = chunks_.find(key); found != chunks_.end())
      decompress_zstd(read(found->second), chunk);
    if (key_of(chunk) != key) throw Error(path_ + " is damaged. Record it again.");
  });
  bytes.resize(size);
  return bytes;
}

}  // namespace gpudiff::trace
