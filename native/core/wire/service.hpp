// Answers requests on a thread of its own, whatever the rest of the process is doing.
#pragma once

#include <deque>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>

#include "core/base/descriptor.hpp"
#include "core/wire/socket.hpp"

namespace gpudiff::wire {

class Service {
 public:
  // Gives the reply, or nothing if post() will bring it later. What it throws becomes a refusal.
  using Handler = std::function<std::optional<Message>(const Message&)>;
  // Runs on the service's thread after a reply has been handed to ZeroMQ.
  using Observer = std::function<void(const Message& reply)>;

  // Listens by the time it returns.
  Service(const std::string& path, Handler handler, Observer replied = nullptr);
  Service(const Service&) = delete;
  Service& operator=(const Service&) = delete;
  ~Service();

  // From any thread.
  void post(Message reply);

 private:
  void serve(Socket& socket);
  void answer(Socket& socket, const Message& request);
  void deliver(Socket& socket, const Message& reply);

  Handler handler_;
  Observer replied_;
  Descriptor wake_;
  std::mutex mutex_;
  std::deque<Message> outbox_;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace gpudiff::wire
