#include "engine/trace/format.hpp"

#include <fcntl.h>
#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <string_view>
#include <type_traits>
#include <utility>

#include "core/base/error.hpp"

namespace gpudiff::trace {
namespace {

struct Header {
  std::array<char, 8> magic = {'G', 'P', 'U', 'T', 'R', 'A', 'C', 'E'};
  uint32_t version = kFormatVersion;
  uint32_t has_failed = 0;
  uint64_t launches = 0;
};

enum RecordType : uint8_t { kFunction = 1, kSite, kQueued, kStep, kNote };
constexpr uint32_t kLongestRecord = 64 << 20;
constexpr uint64_t kWindowBytes = 1 << 20;
constexpr uint64_t kPageBytes = 4096;
// More than the driver queues, so that the first launch that did not finish is among them.
constexpr size_t kQueuedKept = 8192;

// One list of fields serves for writing and for reading.
template <class Codec, class Value>
void fields(Codec& codec, Value& value) {
  using Type = std::remove_const_t<Value>;
  if constexpr (std::is_same_v<Type, Function>) {
    codec(value.id, value.symbol, value.demangled, value.name, value.variables);
  } else if constexpr (std::is_same_v<Type, Site>) {
    codec(value.id, value.python_line, value.frames);
  } else if constexpr (std::is_same_v<Type, Site::Frame>) {
    codec(value.file, value.address);
  } else if constexpr (std::is_same_v<Type, State>) {
    codec(value.digest, value.counts);
  } else if constexpr (std::is_same_v<Type, Use>) {
    codec(value.buffer, value.size, value.before, value.after, value.origin);
  } else if constexpr (std::is_same_v<Type, Reference>) {
    codec(value.parameter, value.offset, value.in_struct, value.use, value.position);
  } else if constexpr (std::is_same_v<Type, Scalar>) {
    codec(value.parameter, value.bits);
  } else {
    codec(value.kind, value.number, value.call, value.function, value.site);
    if constexpr (std::is_same_v<Type, Step>) {
      codec(value.grid, value.block, value.flags, value.uses, value.references, value.scalars);
    }
  }
}

struct Encoder {
  std::string& bytes;

  template <class... Values>
  void operator()(const Values&... values) {
    (put(values), ...);
  }

  template <class Value>
  void put(const Value& value) {
    if constexpr (std::is_pointer_v<Value>) {
      put(value ? value->id : 0);
    } else if constexpr (std::is_scalar_v<Value>) {
      auto rest = static_cast<uint64_t>(value);
      for (; rest >= 0x80; rest >>= 7) bytes.push_back(static_cast<char>(rest | 0x80));
      bytes.push_back(static_cast<char>(rest));
    } else if constexpr (std::is_same_v<Value, std::string>) {
      put(value.size());
      bytes += value;
    } else if constexpr (requires { value.begin(); }) {
      if constexpr (requires { value.capacity(); }) put(value.size());
      for (const auto& item : value) put(item);
    } else {
      fields(*this, value);
    }
  }
};

struct Damaged : std::exception {};

struct Decoder {
  std::string_view bytes;
  const std::map<uint32_t, Function>& functions;
  const std::map<uint32_t, Site>& sites;

  template <class... Values>
  void operator()(Values&... values) {
    (get(values), ...);
  }

  uint64_t number() {
    uint64_t value = 0;
    for (int shift = 0; shift < 64 && !bytes.empty(); shift += 7) {
      const auto byte = static_cast<uint8_t>(bytes.front());
      bytes.remove_prefix(1);
      value |= uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80) return value;
    }
    throw Damaged{};
  }

  size_t length() {
    const uint64_t count = number();
    if (count > bytes.size()) throw Damaged{};
    return count;
  }

  template <class Value>
  const Value* known(const std::map<uint32_t, Value>& table) {
    const auto id = static_cast<uint32_t>(number());
    if (id != 0 && !table.contains(id)) throw Damaged{};
    return id == 0 ? nullptr : &table.at(id);
  }

  template <class Value>
  void get(Value& value) {
    if constexpr (std::is_same_v<Value, const Function*>) {
      value = known(functions);
    } else if constexpr (std::is_same_v<Value, const Site*>) {
      value = known(sites);
    } else if constexpr (std::is_scalar_v<Value>) {
      value = static_cast<Value>(number());
    } else if constexpr (std::is_same_v<Value, std::string>) {
      const size_t size = length();
      value = bytes.substr(0, size);
      bytes.remove_prefix(size);
    } else if constexpr (requires { value.begin(); }) {
      if constexpr (requires { value.capacity(); }) value.resize(length());
      for (auto& item : value) get(item);
    } else {
      fields(*this, value);
    }
  }

  template <class Value>
  Value read() {
    Value value;
    get(value);
    return value;
  }
};

void check(const Event& event) {
  if (event.kind > EventKind::read_back || (event.kind >= EventKind::launch && !event.function))
    throw Damaged{};
}

void check(const Step& step) {
  check(static_cast<const Event&>(step));
  if (step.kind < EventKind::launch) throw Damaged{};
  for (const Use& use : step.uses) check(use.origin);
  for (const Reference& reference : step.references) {
    if (reference.use >= step.uses.size() || reference.position > step.uses[reference.use].size)
      throw Damaged{};
    if (reference.parameter >= kFirstVariable + step.function->variables.size()) throw Damaged{};
  }
}

void write_at(const Descriptor& file, size_t offset, const auto& value) {
  if (pwrite(file.get(), &value, sizeof value, static_cast<off_t>(offset)) != sizeof value) {
    throw_errno("cannot write the trace");
  }
}

}  // namespace

TraceWriter::TraceWriter(Descriptor file) : file_(std::move(file)), end_(sizeof(Header)) {
  write_at(file_, 0, Header{});
}

TraceWriter::~TraceWriter() {
  if (window_) munmap(window_, window_size_);
}

void TraceWriter::map_window(size_t bytes) {
  if (window_) munmap(std::exchange(window_, nullptr), window_size_);
  window_start_ = end_ / kPageBytes * kPageBytes;
  window_size_ = std::max<uint64_t>(kWindowBytes, bytes + kPageBytes);
  // Without the room, a store into the mapping would kill the program.
  errno = posix_fallocate(file_.get(), static_cast<off_t>(window_start_), static_cast<off_t>(window_size_));
  if (errno != 0) throw_errno("cannot write the trace");
  void* mapped = mmap(nullptr, window_size_, PROT_READ | PROT_WRITE, MAP_SHARED, file_.get(),
                      static_cast<off_t>(window_start_));
  if (mapped == MAP_FAILED) throw_errno("cannot map the trace");
  window_ = static_cast<std::byte*>(mapped);
}

template <class Value>
void TraceWriter::append(uint8_t type, const Value& value) {
  record_.clear();
  Encoder{record_}(type, value);
  const auto length = static_cast<uint32_t>(record_.size());
  const size_t bytes = sizeof length + length;
  if (!window_ || end_ + bytes > window_start_ + window_size_) map_window(bytes);
  std::byte* const at = window_ + (end_ - window_start_);
  // The length goes last: while it is zero, the file ends here.
  memcpy(at + sizeof length, record_.data(), length);
  std::atomic_signal_fence(std::memory_order_release);
  memcpy(at, &length, sizeof length);
  end_ += bytes;
}

void TraceWriter::write(const Function& function) { append(kFunction, function); }
void TraceWriter::write(const Site& site) { append(kSite, site); }
void TraceWriter::write_queued(const Event& launch) { append(kQueued, launch); }
void TraceWriter::write(const Step& step) { append(kStep, step); }
void TraceWriter::write_note(const std::string& json) { append(kNote, json); }
void TraceWriter::set_progress(uint64_t launches) { write_at(file_, offsetof(Header, launches), launches); }
void TraceWriter::set_failed() { write_at(file_, offsetof(Header, has_failed), uint32_t{1}); }

void TraceWriter::trim() {
  if (window_) munmap(std::exchange(window_, nullptr), window_size_);
  if (ftruncate(file_.get(), static_cast<off_t>(end_)) != 0) throw_errno("cannot write the trace");
}

TraceReader::TraceReader(const std::string& path) : path_(path), file_(path, std::ios::binary) {
  if (!file_) throw_errno("cannot read " + path);
  Header header;
  if (!file_.read(reinterpret_cast<char*>(&header), sizeof header) || header.magic != Header{}.magic) {
    throw Error(path + " is not a trace of gpudiff.");
  }
  if (header.version != kFormatVersion) {
    throw Error(path + " is a trace of version " + std::to_string(header.version) +
                ", and this gpudiff reads " + "version " + std::to_string(kFormatVersion) +
                ". Record it again, or upgrade gpudiff.");
  }
  launches_ = header.launches;
  has_failed_ = header.has_failed != 0;
}

std::optional<Step> TraceReader::next() try {
  uint32_t length = 0;
  while (file_.read(reinterpret_cast<char*>(&length), sizeof length) && length != 0) {
    if (length > kLongestRecord) throw Damaged{};
    record_.resize(length);
    if (!file_.read(record_.data(), length)) break;
    Decoder decoder{record_, functions_, sites_};
    const uint64_t type = decoder.number();
    if (type == kFunction) {
      auto function = decoder.read<Function>();
      function.derive();
      functions_.emplace(function.id, std::move(function));
    } else if (type == kSite) {
      auto site = decoder.read<Site>();
      sites_.emplace(site.id, std::move(site));
    } else if (type == kQueued) {
      check(last_queued_.emplace_back(decoder.read<Event>()));
      if (last_queued_.size() > kQueuedKept) last_queued_.pop_front();
    } else if (type == kNote) {
      notes_.push_back(decoder.read<std::string>());
    } else if (type == kStep) {
      auto step = decoder.read<Step>();
      check(step);
      return step;
    }
  }
  file_.setstate(std::ios::failbit);
  return std::nullopt;
} catch (const Damaged&) {
  throw Error(path_ + " is damaged. Record it again.");
}

}  // namespace gpudiff::trace
