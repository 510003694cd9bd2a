// What crosses a socket: a frame of versioned JSON, and perhaps a frame of array bytes. No struct is ever
// sent, so byte order and padding cannot differ between peers.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "core/array/gather.hpp"
#include "core/base/json.hpp"

namespace gpudiff::wire {

constexpr int kVersion = 2;
constexpr size_t kMaxHeadBytes = 64 << 20;
constexpr size_t kMaxPayloadBytes = 256 << 20;
constexpr int kMaxDepth = 64;

// A request's head has "op" and "id"; a reply's has "reply_to", and "error" if it failed.
struct Message {
  Json head = Json::object();
  std::string payload = {};
  std::string sender = {};  // On a listening socket: who sent it, or whom it is for.
};

std::string encode_head(Json head);
// Checks the limits and the form, but not the version: a refusal has to name the request.
Json decode_head(std::string_view text);
void check_version(const Json& head);

Message reply_to(const Message& request, Json head, std::string payload = {});
Message refusal_of(const Message& request, const std::string& why);

Json gather_json(const Gather& gather);
// Refuses any whose size or span would overflow, or exceeds kMaxPayloadBytes.
Gather read_gather(const Json& json);

}  // namespace gpudiff::wire
