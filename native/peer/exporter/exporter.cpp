#include "peer/exporter/exporter.hpp"

#include <algorithm>

#include "core/base/text.hpp"
#include "core/cuda/pointer.hpp"
#include "core/memory/memory.hpp"
#include "core/memory/process.hpp"

namespace gpudiff {
namespace {

constexpr uint64_t kMostStagedBytes = 2 * kPieceBytes;

// Empty if the address is not CUDA's.
std::optional<protocol::MemoryInfo> memory_at(uint64_t address, bool gpu_is_idle,
                                              const cuda::CreatedContexts& created) {
  const std::optional<cuda::Pointer> pointer = cuda::inspect(address, created);
  if (!pointer) return std::nullopt;
  protocol::MemoryInfo memory{.kind = pointer->kind,
                              .base = pointer->allocation.begin,
                              .size = pointer->allocation.size(),
                              .is_allocation = true,
                              .gpu = cuda::uuid_of(pointer->context->device())};
  try {
    if (pointer->exportable) {
      memory.handle = cuda::export_handle(pointer->context, pointer->allocation.begin);
      memory.routes.emplace_back("ipc");
    } else if (gpu_is_idle && pointer->kind != "pinned") {
      // Freeing a staging buffer waits for the whole GPU, so only an idle one can have one.
      memory.routes.emplace_back("staged");
    }
  } catch (const cuda::Failure& failure) {
    memory.detour = std::string("no IPC: ") + failure.what();
  }
  memory.routes.emplace_back("streamed");
  return memory;
}

constexpr const char* kTimedOut = "timed out";

// Under cuda-gdb even making a context current waits for the GPU, so all of this is timed and limited.
std::string finish_queued_work(const std::vector<uint64_t>& addresses, const Exporter::Process& process,
                               std::atomic<bool>& is_synchronising, Waiter::Deadline deadline) {
  using Clock = std::chrono::steady_clock;
  const auto start = Clock::now();
  is_synchronising = false;
  cuda::relax_capture_mode();
  for (const cuda::ContextPtr& context : cuda::contexts_to_wait_for(addresses, process.created_contexts())) {
    // Past the deadline the program may be running again, and may have destroyed the context.
    if (Clock::now() > deadline) return kTimedOut;
    const cuda::Current current(context);
    if (Clock::now() > deadline) return kTimedOut;
    if (process.is_capturing()) return "capturing";
    is_synchronising = true;
    GPUDIFF_CU(cuCtxSynchronize);
    is_synchronising = false;
  }
  return Clock::now() - start > std::chrono::milliseconds(5) ? "waited" : "idle";
}

cuda::ContextPtr context_for(const Gather& source, const cuda::CreatedContexts& created) {
  cuda::relax_capture_mode();
  const std::optional<cuda::Pointer> pointer = cuda::inspect(source.address, created);
  if (!pointer || !pointer->allocation.holds(source.span())) {
    throw Error(counted(source.span().size(), "byte") + " at " + hex_address(source.address) +
                " are not inside one allocation");
  }
  return pointer->context;
}

// Into the asker's shared window where that can be reached; from another machine, into the reply.
wire::Message deliver(const protocol::Read& request, const wire::Message& message,
                      const std::function<void(std::byte*)>& fill) {
  const uint64_t size = request.gather.bytes();
  if (request.window) {
    if (const std::shared_ptr<Window> window = reach_window(*request.window, size)) {
      fill(window->data());
      return reply_to(message, Json::object());
    }
  }
  std::string payload(size, '\0');
  fill(reinterpret_cast<std::byte*>(payload.data()));
  return reply_to(message, Json::object(), std::move(payload));
}

}  // namespace

protocol::Memories Exporter::describe(const protocol::Describe& request) {
  std::string gpu = "unknown";
  if (const auto limit = request.wait_ms) {
    const auto job = [addresses = request.addresses, process = process_,
                      is_synchronising = is_synchronising_](Waiter::Deadline deadline) {
      return finish_queued_work(addresses, process, *is_synchronising, deadline);
    };
    gpu = waiter_.run(job, std::chrono::milliseconds(std::clamp<int64_t>(*limit, 0, INT32_MAX)))
              .value_or(kTimedOut);
  }
  protocol::Memories reply{gpu};
  if (gpu == kTimedOut) {
    reply.is_blocked = !*is_synchronising_;
    return reply;
  }
  cuda::relax_capture_mode();
  for (uint64_t address : request.addresses)
    reply.memories.push_back(
        memory_at(address, gpu == "idle" || gpu == "waited", process_.created_contexts()));
  return reply;
}

std::optional<protocol::MemoryInfo> Exporter::describe_idle(uint64_t address) {
  return memory_at(address, true, {});
}

protocol::Staged Exporter::stage(const protocol::Stage& request) {
  const Gather& source = request.gather;
  const cuda::ContextPtr context = context_for(source, process_.created_contexts());
  const std::string& slot = request.slot;
  if (!staging_.contains(slot)) {
    const uint64_t capacity = std::min(request.capacity, kPieceBytes);
    uint64_t total = capacity;
    for (const auto& [name, buffer] : staging_) total += buffer.size();
    if (total > kMostStagedBytes) throw Error("the staging buffers are all in use");
    staging_.try_emplace(slot, context, capacity, cuda::Resource::staging);
  }
  const cuda::DeviceBuffer& buffer = staging_.at(slot);
  if (source.bytes() > buffer.size()) throw Error("a piece is larger than its staging buffer");
  cuda::Stream(context).gather(source, buffer.address());
  return {cuda::export_handle(buffer.context(), buffer.address())};
}

void Exporter::unstage(const std::string& prefix) {
  std::erase_if(staging_, [&](const auto& entry) { return entry.first.starts_with(prefix); });
}

wire::Message Exporter::read(const protocol::Read& request, const wire::Message& message) const {
  return deliver(request, message, [&](std::byte* output) {
    cuda::Stream(context_for(request.gather, process_.created_contexts()))
        .gather(request.gather, reinterpret_cast<uint64_t>(output));
  });
}

wire::Message Exporter::read_host(const protocol::Read& request, const wire::Message& message) {
  return deliver(request, message, [&](std::byte* output) { read_own_memory(request.gather, output); });
}

}  // namespace gpudiff
