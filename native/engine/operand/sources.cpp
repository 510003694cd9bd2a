#include "engine/operand/sources.hpp"

#include <fcntl.h>

#include "core/cuda/pointer.hpp"
#include "core/memory/local.hpp"

namespace gpudiff {
namespace {

// Our kernels run in the primary context, which need not reach the memory of another.
class ForeignContextMemory : public Memory {
 public:
  ForeignContextMemory(const Layout& used, cuda::ContextPtr owner) : Memory(used), owner_(std::move(owner)) {}
  std::string route() const override { return "streamed"; }

 private:
  void copy(const Gather& source, Window& window) override {
    cuda::Stream(owner_).gather(source, window.address());
  }

  cuda::ContextPtr owner_;
};

void finish_queued_work(uint64_t address, bool on_device) {
  try {
    for (const cuda::ContextPtr& context : cuda::contexts_to_wait_for({address})) {
      const cuda::Current current(context);
      GPUDIFF_CU(cuCtxSynchronize);
    }
  } catch (const cuda::Failure&) {
    // After a kernel has faulted no work is left, and host memory is still worth comparing.
    if (on_device) throw;
  }
}

Operand remote_operand(const protocol::Description& description, const protocol::View& view,
                       const std::shared_ptr<const Lease>& lease) {
  Operand operand = read_operand(description, view);
  operand.open = [memory = description.memory.value_or(protocol::MemoryInfo{}), lease](const Layout& used) {
    return std::make_shared<RemoteMemory>(used, memory, lease);
  };
  return operand;
}

}  // namespace

Operand local_operand(const protocol::Description& description, const protocol::View& view, bool on_device,
                      bool wait) {
  Operand operand = read_operand(description, view);
  operand.open = [](const Layout& used) { return std::make_shared<LocalMemory>(used, nullptr); };
  if (count_of(operand.shape.value_or(Shape())) == 0) return operand;
  if (!on_device) {
    if (wait && cuda::can_gpu_write(operand.address)) finish_queued_work(operand.address, false);
    return operand;
  }

  const std::optional<cuda::Pointer> pointer = cuda::inspect(operand.address);
  if (!pointer) throw Error(operand.label + " does not point to live device memory. Has it been freed?");
  operand.bounds = pointer->allocation;
  operand.bounds_name = "its allocation";
  if (wait) finish_queued_work(operand.address, true);
  if (pointer->kind == "pinned") return operand;
  operand.open = [owner = pointer->context](const Layout& used) -> std::shared_ptr<Memory> {
    const cuda::ContextPtr primary = cuda::active_primary_context(owner->device());
    if (!primary || primary->handle() != owner->handle())
      return std::make_shared<ForeignContextMemory>(used, owner);
    return std::make_shared<LocalMemory>(used, nullptr, primary);
  };
  return operand;
}

Operand file_operand(const protocol::Description& description, const protocol::View& view, int fd,
                     const std::string& route) {
  const auto file = std::make_shared<const Descriptor>(fcntl(fd, F_DUPFD_CLOEXEC, 0));
  if (!*file) throw_errno("cannot keep the file open");
  Operand operand = read_operand(description, view);
  operand.open = [file, route](const Layout& used) {
    return std::make_shared<FileMemory>(used, file, route);
  };
  return operand;
}

Operand offered_operand(const protocol::Description& description, const protocol::View& view,
                        std::shared_ptr<Peer> owner) {
  return remote_operand(description, view,
                        std::make_shared<const Lease>(std::move(owner), description.lease, false));
}

Operand reference_operand(const std::string& name, const protocol::View& view,
                          const std::shared_ptr<Peer>& reference, bool wait) {
  protocol::LookUp request{name};
  // It should give up, and say why, before we give up on it.
  if (wait) request.wait_ms = reference->limit.count() * 9 / 10;
  const protocol::Description description = reference->ask(request);
  return remote_operand(description, view, std::make_shared<const Lease>(reference, description.lease, true));
}

}  // namespace gpudiff
