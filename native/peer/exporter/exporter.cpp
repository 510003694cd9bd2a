#include "peer/exporter/exporter.hpp"

#include <algorithm>

#include "core/base/parallel.hpp"
#include "core/base/text.hpp"
#include "core/cuda/pointer.hpp"
#include "core/memory/memory.hpp"

namespace gpudiff {
namespace {

constexpr uint64_t kMostStagedBytes = 2 * kPieceBytes;

// Null if the address is not CUDA's.
Json memory_at(uint64_t address, bool gpu_is_idle) {
  const std::optional<cuda::Pointer> pointer = cuda::inspect(address);
  if (!pointer) return nullptr;
  Json json = {{"kind", pointer->kind},
               {"base", pointer->allocation.begin},
               {"size", pointer->allocation.size()},
               {"is_allocation", true},
               {"gpu", cuda::uuid_of(pointer->context->device())},
               {"routes", Json::array()}};
  try {
    if (pointer->exportable) {
      json["handle"] = cuda::export_handle(pointer->context, pointer->allocation.begin);
      json["routes"].push_back("ipc");
    } else if (gpu_is_idle && pointer->kind != "pinned") {
      // Freeing a staging buffer waits for the whole GPU, so only an idle one can have one.
      json["routes"].push_back("staged");
    }
  } catch (const cuda::Failure& failure) {
    json["detour"] = std::string("no IPC: ") + failure.what();
  }
  json["routes"].push_back("streamed");
  return json;
}

constexpr const char* kTimedOut = "timed out";

// Under cuda-gdb even making a context current waits for the GPU, so all of this is timed and limited.
std::string finish_queued_work(const std::vector<uint64_t>& addresses,
                               const std::function<std::vector<cuda::ContextPtr>()>& others,
                               const std::function<bool()>& capturing, Waiter::Deadline deadline) {
  using Clock = std::chrono::steady_clock;
  const auto start = Clock::now();
  cuda::relax_capture_mode();
  std::map<CUcontext, cuda::ContextPtr> contexts;
  for (uint64_t address : addresses) {
    if (const auto pointer = cuda::inspect(address))
      contexts.emplace(pointer->context->handle(), pointer->context);
  }
  // Past the deadline the program may be running again, and must be left alone.
  if (contexts.empty() || Clock::now() > deadline) return contexts.empty() ? "unknown" : kTimedOut;
  for (const cuda::ContextPtr& other : others ? others() : std::vector<cuda::ContextPtr>())
    contexts.emplace(other->handle(), other);
  for (const auto& [handle, context] : contexts) {
    const cuda::Current current(context);
    if (Clock::now() > deadline) return kTimedOut;
    if (capturing()) return "capturing";
    GPUDIFF_CU(cuCtxSynchronize);
  }
  return Clock::now() - start > std::chrono::milliseconds(5) ? "waited" : "idle";
}

cuda::ContextPtr context_for(const Gather& source) {
  cuda::relax_capture_mode();
  const std::optional<cuda::Pointer> pointer = cuda::inspect(source.address);
  if (!pointer || !pointer->allocation.holds(source.span())) {
    throw Error(counted(source.span().size(), "byte") + " at " + hex_address(source.address) +
                " are not inside one allocation");
  }
  return pointer->context;
}

// Into the asker's shared window where that can be reached; from another machine, into the reply.
wire::Message deliver(const wire::Message& request, uint64_t size,
                      const std::function<void(std::byte*)>& fill) {
  if (const auto name = optional_at<Json>(request.head, "window")) {
    if (const std::shared_ptr<Window> window = reach_window({name->at("path"), name->at("token")}, size)) {
      fill(window->data());
      return reply_to(request, Json::object());
    }
  }
  std::string payload(size, '\0');
  fill(reinterpret_cast<std::byte*>(payload.data()));
  return reply_to(request, Json::object(), std::move(payload));
}

}  // namespace

Json Exporter::describe(const std::vector<uint64_t>& addresses, const Json& request,
                        const std::function<std::vector<cuda::ContextPtr>()>& others) {
  std::string gpu = "unknown";
  if (const auto limit = optional_at<int64_t>(request, "wait_ms")) {
    const auto job = [addresses, others, capturing = capturing_](Waiter::Deadline deadline) {
      return finish_queued_work(addresses, others, capturing, deadline);
    };
    gpu = waiter_.run(job, std::chrono::milliseconds(std::clamp<int64_t>(*limit, 0, INT32_MAX)))
              .value_or(kTimedOut);
  }
  Json reply = {{"gpu", gpu}, {"memories", Json::array()}};
  if (gpu == kTimedOut) return reply;
  cuda::relax_capture_mode();
  for (uint64_t address : addresses)
    reply["memories"].push_back(memory_at(address, gpu == "idle" || gpu == "waited"));
  return reply;
}

Json Exporter::describe_idle(uint64_t address) { return memory_at(address, true); }

Json Exporter::stage(const Json& request) {
  const Gather source = wire::read_gather(request.at("gather"));
  const cuda::ContextPtr context = context_for(source);
  const std::string slot = request.at("slot");
  if (!staging_.contains(slot)) {
    const uint64_t capacity = std::min(request.at("capacity").get<uint64_t>(), kPieceBytes);
    uint64_t total = capacity;
    for (const auto& [name, buffer] : staging_) total += buffer.size();
    if (total > kMostStagedBytes) throw Error("the staging buffers are all in use");
    staging_.try_emplace(slot, context, capacity, cuda::Resource::staging);
  }
  const cuda::DeviceBuffer& buffer = staging_.at(slot);
  if (source.bytes() > buffer.size()) throw Error("a piece is larger than its staging buffer");
  cuda::Stream(context).gather(source, buffer.address());
  return {{"handle", cuda::export_handle(buffer.context(), buffer.address())}};
}

void Exporter::unstage(const std::string& prefix) {
  std::erase_if(staging_, [&](const auto& entry) { return entry.first.starts_with(prefix); });
}

wire::Message Exporter::serve(const wire::Message& request) {
  const std::string op = request.head.at("op");
  if (op == "stage") return reply_to(request, stage(request.head));
  if (op == "status") return reply_to(request, {{"resources", cuda::live_counts()}});
  if (op == "unstage") {
    unstage(request.head.at("slot"));
    return reply_to(request, Json::object());
  }
  if (op != "read") throw Error("unknown request '" + printable(op) + "'");
  const Gather source = wire::read_gather(request.head.at("gather"));
  return deliver(request, source.bytes(), [&](std::byte* output) {
    cuda::Stream(context_for(source)).gather(source, reinterpret_cast<uint64_t>(output));
  });
}

wire::Message Exporter::read_host(const wire::Message& request) {
  const Gather source = wire::read_gather(request.head.at("gather"));
  return deliver(request, source.bytes(),
                 [&](std::byte* output) { gather_here(source, output, workers_for(source.bytes())); });
}

}  // namespace gpudiff
