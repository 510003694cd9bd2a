// Where an array's bytes are, and how a part of them gets to the processor that needs it.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "core/array/gather.hpp"
#include "core/cuda/owners.hpp"
#include "core/memory/window.hpp"

namespace gpudiff {

// The most that one side moves at a time. Two staged sides then take 256 MiB of the program's GPU.
constexpr uint64_t kPieceBytes = uint64_t{128} << 20;

class Memory {
 public:
  // `used` is the array that will be read. Any layout inside its span may be asked for.
  explicit Memory(const Layout& used);
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;
  virtual ~Memory() = default;

  virtual std::string route() const = 0;
  // Why a better route was given up, if one was.
  virtual std::string detour() const { return ""; }
  // Set where the data is best compared on a GPU.
  virtual cuda::ContextPtr context() const { return nullptr; }
  // Whether reading the data a second time would keep the user waiting.
  virtual bool is_slow() const { return false; }

  const Span& span() const { return span_; }
  // Whether piece() serves every part at once, with no further transfer. A null `gpu` is the host.
  bool is_whole(const cuda::ContextPtr& gpu) const { return keeps_whole_ || is_in_place(gpu); }
  // The same elements at addresses that `gpu` can read, valid until the next call.
  // Unless is_whole(), pack(part) must fit kPieceBytes.
  Layout piece(const Layout& part, const cuda::ContextPtr& gpu);

 protected:
  // Where span().begin is mapped in this process: on the GPU of context(), or else on the host.
  virtual std::optional<uint64_t> mapped() const { return std::nullopt; }
  // Gathers into memory on the GPU of context(), where that can be done without the host.
  virtual std::optional<uint64_t> stage(const Gather& /*source*/) { return std::nullopt; }
  // Gathers into the window. The default serves mapped memory.
  virtual void copy(const Gather& source, Window& window);

 private:
  bool is_on(const cuda::ContextPtr& gpu) const;
  bool is_in_place(const cuda::ContextPtr& gpu) const { return mapped() && is_on(gpu); }
  uint64_t bring(const Gather& source, const cuda::ContextPtr& gpu);

  struct Held {
    Gather source;
    cuda::ContextPtr gpu;
    uint64_t address;
  };

  Span span_;
  bool keeps_whole_;
  std::optional<Held> held_;
  std::shared_ptr<Window> window_;
  std::optional<cuda::DeviceBuffer> uploaded_;
};

struct Array {
  std::shared_ptr<Memory> memory;
  Layout layout;

  Array viewed_as(const Layout& other) const { return {memory, other}; }
};

}  // namespace gpudiff
