// Memory of another process, by the best route that works.
#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <string>

#include "core/memory/memory.hpp"
#include "core/protocol/peers.hpp"
#include "core/wire/codec.hpp"
#include "core/wire/socket.hpp"

namespace gpudiff {

// Someone who answers an exporter's requests: a reference, or the plugin on behalf of the program.
struct Peer {
  std::shared_ptr<wire::Socket> socket;
  std::string sender;  // Which client, on a listening socket.
  wire::Milliseconds limit;
  bool lost = false;

  template <class Request>
  typename Request::Result ask(const Request& request) {
    return wire::decode<typename Request::Result>(exchange(wire::encode(request)).head);
  }
  // The same for whole messages, which may carry bytes.
  wire::Message exchange(Json head, std::string payload = {});
  // For clean-up: no error, and no wait for a peer that has already failed to answer.
  void tell(const Json& head) noexcept;
};

// An array that a peer holds for us until this is destroyed. The peer chose the name.
class Lease {
 public:
  Lease(std::shared_ptr<Peer> peer, std::string name, bool needs_release)
      : peer_(std::move(peer)), name_(std::move(name)), needs_release_(needs_release) {}
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease();

  Peer& peer() const { return *peer_; }
  const std::string& name() const { return name_; }

 private:
  std::shared_ptr<Peer> peer_;
  std::string name_;
  bool needs_release_;
};

class RemoteMemory : public Memory {
 public:
  // `memory` is the exporter's description, with the routes that it offers, best first.
  RemoteMemory(const Layout& used, const protocol::MemoryInfo& memory, std::shared_ptr<const Lease> lease);
  ~RemoteMemory() override;

  std::string route() const override { return routes_.front(); }
  std::string detour() const override { return detour_; }
  cuda::ContextPtr context() const override;
  bool is_slow() const override { return on_device_ && route() == "debugger"; }

 private:
  std::optional<uint64_t> mapped() const override;
  std::optional<uint64_t> stage(const Gather& source) override;
  void copy(const Gather& source, Window& window) override;
  void read(const Gather& source, Window& window);
  void unstage() noexcept;
  // Runs `attempt`. If it fails and there is another route, moves on to that and gives false.
  bool succeeds(const std::function<void()>& attempt);

  std::shared_ptr<const Lease> lease_;
  std::deque<std::string> routes_;
  std::string detour_;
  bool on_device_;
  uint64_t base_;
  std::string slot_;
  cuda::ContextPtr context_;
  std::optional<cuda::Mapping> mapping_;  // Of the allocation, or of the staging buffer.
};

}  // namespace gpudiff
