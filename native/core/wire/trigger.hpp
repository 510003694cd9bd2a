// Sends one peer a request the moment another gives an expected reply, while the sockets' owner is busy.
#pragma once

#include <future>

#include "core/base/descriptor.hpp"
#include "core/wire/socket.hpp"

namespace gpudiff::wire {

class Trigger {
 public:
  struct Outcome {
    std::optional<Json> reply;     // The one with the expected "reply_to", whatever else it says.
    std::optional<uint64_t> sent;  // The request's number.
  };

  // Both sockets belong to its thread until end().
  Trigger(Socket& source, Json expected, Socket& target, Json request);
  Trigger(const Trigger&) = delete;
  Trigger& operator=(const Trigger&) = delete;
  ~Trigger();

  // Waits no longer for the reply. Throws what the sockets threw.
  Outcome end();

 private:
  Descriptor ending_;
  std::future<Outcome> outcome_;
};

}  // namespace gpudiff::wire
