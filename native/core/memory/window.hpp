#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>

#include "core/base/descriptor.hpp"
#include "core/cuda/owners.hpp"
#include "core/protocol/window_name.hpp"

namespace gpudiff {

// Host memory that another process can fill, and that the GPU can read at the speed of the bus.
class Window {
 public:
  explicit Window(size_t size);
  Window(Descriptor file, size_t size);
  Window(const Window&) = delete;
  Window& operator=(const Window&) = delete;
  ~Window();

  std::byte* data() const { return data_; }
  uint64_t address() const { return reinterpret_cast<uint64_t>(data_); }
  size_t size() const { return size_; }
  const WindowName& name() const { return name_; }

  // Best effort: copies work without it, only slower.
  void pin(const cuda::ContextPtr& context);
  bool is_pinned() const { return pinning_.has_value(); }
  // Marks a window that a late peer may still write to. It is never lent again.
  void spoil() { spoiled_ = true; }
  bool spoiled() const { return spoiled_; }

 private:
  void map();

  Descriptor file_;
  WindowName name_;
  size_t size_ = 0;
  std::byte* data_ = nullptr;
  std::optional<cuda::Pinning> pinning_;
  bool spoiled_ = false;
};

// Maps the first `size` bytes of another process's window. Null where it cannot be reached.
std::shared_ptr<Window> reach_window(const WindowName& name, size_t size);

// Lends a window of at least `size`. A few are kept, since touching and pinning new pages is slow.
std::shared_ptr<Window> borrow_window(size_t size);
void drop_idle_windows();

}  // namespace gpudiff
