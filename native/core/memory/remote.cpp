#include "core/memory/remote.hpp"

#include <atomic>

#include "core/base/progress.hpp"
#include "core/cuda/contexts.hpp"

namespace gpudiff {

wire::Message Peer::exchange(Json head, std::string payload) {
  try {
    return socket->request({std::move(head), std::move(payload), sender}, limit,
                           [] { ProgressScope::report(std::nullopt); });
  } catch (const PeerLost&) {
    lost = true;
    throw;
  }
}

void Peer::tell(const Json& head) noexcept {
  try {
    if (lost) {
      socket->send_request({head, {}, sender});
    } else {
      socket->request({head, {}, sender}, limit);
    }
  } catch (const std::exception&) {
    lost = true;
  }
}

Lease::~Lease() {
  if (needs_release_) peer_->tell(wire::encode(protocol::Release{name_}));
}

RemoteMemory::RemoteMemory(const Layout& used, const protocol::MemoryInfo& memory,
                           std::shared_ptr<const Lease> lease)
    : Memory(used),
      lease_(std::move(lease)),
      routes_(memory.routes.begin(), memory.routes.end()),
      detour_(memory.detour),
      on_device_(memory.kind != "host"),
      base_(memory.base) {
  if (routes_.empty()) throw Error("there is no way to read this memory. `gpu-status` says what is missing.");
  const auto open = [&] {
    if (route() == "ipc" || route() == "staged") context_ = cuda::context_on_gpu(memory.gpu);
    if (route() == "ipc") mapping_.emplace(context_, memory.handle);
  };
  while (!succeeds(open)) {
  }
}

RemoteMemory::~RemoteMemory() { unstage(); }

void RemoteMemory::unstage() noexcept {
  // Freeing memory that is still mapped is undefined.
  mapping_.reset();
  if (!slot_.empty())
    lease_->peer().tell(wire::encode(protocol::Unstage{lease_->name(), std::exchange(slot_, "")}));
}

bool RemoteMemory::succeeds(const std::function<void()>& attempt) {
  try {
    attempt();
    return true;
  } catch (const PeerLost&) {
    throw;
  } catch (const Error& error) {
    if (routes_.size() == 1) throw;
    detour_ = "not " + route() + ": " + error.what();
    routes_.pop_front();
    unstage();
    return false;
  }
}

cuda::ContextPtr RemoteMemory::context() const {
  return route() == "ipc" || route() == "staged" ? context_ : nullptr;
}

std::optional<uint64_t> RemoteMemory::mapped() const {
  if (route() != "ipc" || !mapping_) return std::nullopt;
  return mapping_->address() + (span().begin - base_);
}

std::optional<uint64_t> RemoteMemory::stage(const Gather& source) {
  if (route() != "staged") return std::nullopt;
  static std::atomic<uint64_t> slots;
  if (slot_.empty()) slot_ = lease_->name() + std::to_string(++slots) + "/";
  succeeds([&] {
    const uint64_t capacity = std::max(span().size(), source.bytes());
    const protocol::Staged staged =
        lease_->peer().ask(protocol::Stage{lease_->name(), slot_, capacity, source});
    if (!mapping_) mapping_.emplace(context_, staged.handle);
  });
  return mapping_ ? std::optional(mapping_->address()) : std::nullopt;
}

void RemoteMemory::read(const Gather& source, Window& window) {
  wire::Message reply;
  try {
    reply =
        lease_->peer().exchange(wire::encode(protocol::Read{lease_->name(), route(), source, window.name()}));
  } catch (...) {
    window.spoil();
    throw;
  }
  if (reply.payload.empty()) return;
  if (reply.payload.size() != source.bytes())
    throw Error("the peer sent another number of bytes than was asked for");
  memcpy(window.data(), reply.payload.data(), reply.payload.size());
}

void RemoteMemory::copy(const Gather& source, Window& window) {
  if (mapped()) return Memory::copy(source, window);
  if (const std::optional<uint64_t> staged = stage(source)) {
    return cuda::Stream(context_).gather({*staged, source.bytes(), {}}, window.address());
  }
  while (!succeeds([&] { read(source, window); })) {
  }
}

}  // namespace gpudiff
