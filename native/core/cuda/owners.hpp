// An owner for every CUDA resource. Each holds its context, so the order of release follows from the
// structure. None lives in a static object: the driver may be gone when those are destroyed.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "core/array/gather.hpp"
#include "core/cuda/driver.hpp"

namespace gpudiff::cuda {

enum class Resource { context, stream, mapping, staging, buffer, pinning, module };

// How many of each resource this process holds, and how many releases the driver refused.
std::map<std::string, int64_t> live_counts();

class Owner {
 public:
  Owner(const Owner&) = delete;
  Owner& operator=(const Owner&) = delete;

 protected:
  explicit Owner(Resource resource);
  ~Owner();

 private:
  Resource resource_;
};

// Ordinals differ between processes; UUIDs do not.
std::string uuid_of(CUdevice device);
std::string name_of(CUdevice device);
std::vector<CUdevice> devices();
CUdevice device_with(const std::string& uuid);

class Context : Owner {
 public:
  // Retains the device's primary context.
  explicit Context(CUdevice device);
  // Borrows a context that the surrounding program owns.
  explicit Context(CUcontext handle);
  ~Context();

  CUcontext handle() const { return handle_; }
  CUdevice device() const { return device_; }

 private:
  CUcontext handle_ = nullptr;
  CUdevice device_ = 0;
  bool retained_;
};
using ContextPtr = std::shared_ptr<const Context>;

// One owner for each device, shared by all who hold it.
ContextPtr primary_context(CUdevice device);

// Makes a context current on this thread for a scope.
class Current {
 public:
  explicit Current(CUcontext context);
  explicit Current(const ContextPtr& context) : Current(context->handle()) {}
  Current(const Current&) = delete;
  Current& operator=(const Current&) = delete;
  ~Current();
};

// Lets this thread allocate and copy while another captures a graph, without ruining the capture.
void relax_capture_mode();

// Never waits for the program's default stream, nor makes it wait.
class Stream : Owner {
 public:
  explicit Stream(ContextPtr context);
  ~Stream();

  CUstream handle() const { return handle_; }
  const ContextPtr& context() const { return context_; }
  // Copies between any two places that the context can address, and waits for it.
  void gather(const Gather& source, uint64_t destination) const;

 private:
  ContextPtr context_;
  CUstream handle_ = nullptr;
};

class DeviceBuffer : Owner {
 public:
  DeviceBuffer(ContextPtr context, uint64_t size, Resource purpose = Resource::buffer);
  ~DeviceBuffer();

  uint64_t address() const { return address_; }
  uint64_t size() const { return size_; }
  const ContextPtr& context() const { return context_; }

 private:
  ContextPtr context_;
  CUdeviceptr address_ = 0;
  uint64_t size_;
};

// The IPC handle, in hexadecimal, of the allocation that starts at `base`.
std::string export_handle(const ContextPtr& context, uint64_t base);

// Another process's allocation.
class Mapping : Owner {
 public:
  Mapping(ContextPtr context, const std::string& handle);
  ~Mapping();

  uint64_t address() const { return address_; }

 private:
  ContextPtr context_;
  CUdeviceptr address_ = 0;
};

// Page-locks host memory, for copies at the speed of the bus.
class Pinning : Owner {
 public:
  Pinning(ContextPtr context, void* memory, size_t size);
  ~Pinning();

 private:
  ContextPtr context_;
  void* memory_;
};

class Module : Owner {
 public:
  Module(ContextPtr context, const void* image);
  ~Module();

  CUfunction function(const std::string& name) const;

 private:
  ContextPtr context_;
  CUmodule handle_ = nullptr;
};

}  // namespace gpudiff::cuda
