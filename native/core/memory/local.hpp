// Memory that this process can read by itself.
#pragma once

#include <memory>

#include "core/array/number.hpp"
#include "core/base/descriptor.hpp"
#include "core/memory/memory.hpp"

namespace gpudiff {

// An array of this process: on the host, or on the GPU of `context`. `owner` keeps it alive.
class LocalMemory : public Memory {
 public:
  LocalMemory(const Layout& used, std::shared_ptr<const void> owner, cuda::ContextPtr context = nullptr)
      : Memory(used), owner_(std::move(owner)), context_(std::move(context)) {}

  std::string route() const override { return "local"; }
  cuda::ContextPtr context() const override { return context_; }

 private:
  std::optional<uint64_t> mapped() const override { return span().begin; }

  std::shared_ptr<const void> owner_;
  cuda::ContextPtr context_;
};

// Addresses are offsets in a file. It is read, not mapped: memory stays bounded, and a file that is cut
// meanwhile gives an error instead of SIGBUS.
class FileMemory : public Memory {
 public:
  FileMemory(const Layout& used, std::shared_ptr<const Descriptor> file, std::string route)
      : Memory(used), file_(std::move(file)), route_(std::move(route)) {}

  std::string route() const override { return route_; }

 private:
  void copy(const Gather& source, Window& window) override;

  std::shared_ptr<const Descriptor> file_;
  std::string route_;
};

// An array of this shape whose every element is `value`.
Array constant_array(DType dtype, const Element& value, const Shape& shape);

}  // namespace gpudiff
