// The C interface that the plugin loads with ctypes, since the debugger's Python has no packages.
//
// Every function takes and gives JSON, and a result has "failure" if it failed. A result is valid until the
// next call. One thread at a time may call.
#include <algorithm>
#include <map>

#include "core/array/dtype.hpp"
#include "core/base/text.hpp"
#include "core/memory/process.hpp"
#include "core/memory/window.hpp"
#include "core/protocol/peers.hpp"
#include "core/wire/codec.hpp"
#include "core/wire/rendezvous.hpp"
#include "core/wire/socket.hpp"
#include "peer/lockstep/settings.hpp"

namespace gpudiff {
namespace {

struct State {
  std::map<uint64_t, std::unique_ptr<wire::Socket>> sockets;
  uint64_t sockets_made = 0;
  // Mapping a window anew costs a fault for every page, so the last few stay while the engine lives.
  std::map<std::string, std::shared_ptr<Window>> windows;
};

State& state() {
  static State* const never_destroyed = new State;
  return *never_destroyed;
}

wire::Socket& socket_of(const Json& call) { return *state().sockets.at(call.at("socket")); }

Window& window_for(const protocol::Read& request) {
  const WindowName name = request.window.value_or(WindowName{});
  const uint64_t size = request.gather.bytes();
  if (state().windows.size() >= 3 && !state().windows.contains(name.token)) state().windows.clear();
  std::shared_ptr<Window>& window = state().windows[name.token];
  if (!window || window->size() < size) window = reach_window(name, size);
  if (!window) throw Error("cannot reach the engine's shared memory");
  return *window;
}

Json connect(const Json& call) {
  state().sockets[++state().sockets_made] =
      std::make_unique<wire::Socket>(wire::Socket::Role::connect, call.at("path"), call.at("peer"));
  return state().sockets_made;
}

Json send(const Json& call) {
  socket_of(call).send({call.at("head")});
  return nullptr;
}

Json receive(const Json& call) {
  auto message = socket_of(call).receive(wire::Milliseconds(call.at("ms").get<int64_t>()));
  if (message && !message->payload.empty())
    throw Error("the peer could not reach the engine's shared memory");
  return message ? std::move(message->head) : Json();
}

Json fill_window(const Json& call) {
  const auto request = wire::decode<protocol::Read>(call.at("request"));
  read_process(call.at("pid"), request.gather, window_for(request).data());
  return nullptr;
}

Json map_window(const Json& call) {
  return window_for(wire::decode<protocol::Read>(call.at("request"))).address();
}

Json unmap_windows(const Json& /*call*/) {
  state().windows.clear();
  return nullptr;
}

struct Function {
  std::string_view name;
  Json (*run)(const Json& call);
};

constexpr Function kFunctions[] = {
    {"close",
     [](const Json& call) -> Json { return state().sockets.erase(call.at("socket").get<uint64_t>()); }},
    {"connect", connect},
    {"dtype_name", [](const Json& call) -> Json { return name_of(parse_dtype(call.at("spelling"))); }},
    {"is_live", [](const Json& call) -> Json { return wire::is_live(call.at("path")); }},
    {"map_window", map_window},
    {"read_process", fill_window},
    {"receive", receive},
    {"reference_path", [](const Json& call) -> Json { return lockstep::reference_path(call.at("name")); }},
    {"send", send},
    {"send_request",
     [](const Json& call) -> Json { return socket_of(call).send_request({call.at("head")}); }},
    {"socket_path", [](const Json& call) -> Json { return wire::socket_path(call.at("name")); }},
    {"unmap_windows", unmap_windows},
};

Json run(std::string_view name, const Json& call) {
  const Function* const found = std::ranges::find(kFunctions, name, &Function::name);
  if (found == std::end(kFunctions))
    throw Error("gpudiff's plugin and its library are of different versions. Restart the debugger.");
  return found->run(call);
}

}  // namespace
}  // namespace gpudiff

extern "C" __attribute__((visibility("default"))) const char* gpudiff_bridge(const char* function,
                                                                             const char* arguments) noexcept {
  using namespace gpudiff;
  thread_local std::string result;
  try {
    result = to_text({{"value", run(function, Json::parse(arguments))}});
  } catch (const PeerLost& error) {
    result = to_text({{"failure", error.what()}, {"lost", true}});
  } catch (const std::exception& error) {
    result = to_text({{"failure", error.what()}});
  }
  return result.c_str();
}
