// Messages over ZeroMQ. One thread uses a socket at a time.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "core/wire/message.hpp"

namespace gpudiff::wire {

using Milliseconds = std::chrono::milliseconds;

class Socket {
 public:
  enum class Role { connect, listen };

  // `peer` is how messages name the other side: "the reference".
  Socket(Role role, const std::string& path, std::string peer);
  Socket(const Socket&) = delete;
  Socket& operator=(const Socket&) = delete;
  ~Socket();

  void send(const Message& message);
  // Numbers the request, sends it, and gives its number.
  uint64_t send_request(Message request);

  // Empty after the time limit, on a signal, or when `wake_fd` can be read. A listener refuses what it
  // cannot understand and reports nothing; a connected socket throws, also when its peer has gone.
  std::optional<Message> receive(Milliseconds limit, int wake_fd = -1);

  // Waits for the reply to this request alone, so a late reply to an older one is never taken for it.
  // Throws a refusal as Error, and silence as PeerLost. `while_waiting` runs often, and may throw.
  Message request(Message request, Milliseconds limit, const std::function<void()>& while_waiting = nullptr);

 private:
  struct State;
  std::optional<Message> take();

  std::unique_ptr<State> state_;
};

// Removes a listener's socket file, if this process made it and nothing has replaced it.
class SocketFile {
 public:
  explicit SocketFile(std::string path);
  void remove() const;

 private:
  std::string path_;
  pid_t maker_;
  ino_t inode_ = 0;
};

}  // namespace gpudiff::wire
