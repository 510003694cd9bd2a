#include "core/wire/socket.hpp"

#include <sys/stat.h>

#include <array>
#include <atomic>
#include <mutex>
#include <zmq_addon.hpp>

#include "core/base/error.hpp"
#include "core/base/spin.hpp"
#include "core/base/text.hpp"
#include "core/base/threads.hpp"
#include "core/wire/own_random.hpp"
#include "core/wire/rendezvous.hpp"

namespace gpudiff::wire {
namespace {

using Clock = std::chrono::steady_clock;

// Never ended: that blocks, and a forked child must leave its parent's alone.
zmq::context_t& context() {
  static std::mutex mutex;
  static zmq::context_t* shared = nullptr;
  static pid_t owner = 0;
  const std::scoped_lock lock(mutex);
  if (owner != getpid()) {
    keep_zeromq_from_rand();
    shared = new zmq::context_t();
    shared->set(zmq::ctxopt::thread_name_prefix, kZmqThreadPrefix);
    owner = getpid();
  }
  return *shared;
}

// ZeroMQ starts its threads with the first socket.
zmq::socket_t make_socket(zmq::socket_type type) {
  const SignalsBlocked blocked;
  zmq::socket_t socket(context(), type);
  socket.set(zmq::sockopt::linger, 0);
  return socket;
}

// ZeroMQ gives up on a signal even where it would not block.
template <class Call>
void despite_signals(const Call& call) {
  for (;;) {
    try {
      return call();
    } catch (const zmq::error_t& error) {
      if (error.num() != EINTR) throw;
    }
  }
}

}  // namespace

struct Socket::State {
  Role role;
  std::string peer;
  ShortPath path;
  zmq::socket_t socket;
  zmq::socket_t departures = {};  // Readable once the peer has gone.
  std::optional<SocketFile> file = {};
  uint64_t last_id = 0;
  Clock::time_point last_used = {};
  pid_t owner = getpid();
};

Socket::Socket(Role role, const std::string& path, std::string peer) {
  const bool listens = role == Role::listen;
  if (listens && is_live(path)) throw Error("another process already serves " + path);
  try {
    state_ = std::make_unique<State>(
        State{role, std::move(peer), ShortPath(path),
              make_socket(listens ? zmq::socket_type::router : zmq::socket_type::dealer)});
    const std::string endpoint = "ipc://" + state_->path.get();
    state_->socket.set(zmq::sockopt::maxmsgsize, int64_t{kMaxPayloadBytes});
    if (listens) {
      despite_signals([&] { state_->socket.bind(endpoint); });
      state_->file.emplace(path);
      remove_stale_sockets(path);
      return;
    }
    static std::atomic<uint64_t> monitors;
    const std::string events = "inproc://departures-" + std::to_string(++monitors);
    if (zmq_socket_monitor(state_->socket.handle(), events.c_str(),
                           ZMQ_EVENT_DISCONNECTED | ZMQ_EVENT_CONNECT_RETRIED) != 0)
      throw zmq::error_t();
    state_->departures = make_socket(zmq::socket_type::pair);
    despite_signals([&] { state_->departures.connect(events); });
    // A successor on the same path is another peer, which never saw the request.
    state_->socket.set(zmq::sockopt::reconnect_ivl, 3'600'000);
    despite_signals([&] { state_->socket.connect(endpoint); });
  } catch (const zmq::error_t& error) {
    throw Error("cannot open the socket " + path + ": " + error.what());
  }
}

Socket::~Socket() {
  if (state_->owner != getpid()) {
    [[maybe_unused]] const State* left_to_the_parent = state_.release();
    return;
  }
  // ZeroMQ's only thread would block for ever on an event that nobody takes.
  if (state_->departures) zmq_socket_monitor(state_->socket.handle(), nullptr, 0);
  if (state_->file) state_->file->remove();
}

void Socket::send(const Message& message) {
  if (message.payload.size() > kMaxPayloadBytes) {
    throw Error("a message to " + state_->peer + " is larger than the limit of " +
                counted(kMaxPayloadBytes, "byte"));
  }
  const std::string head = encode_head(message.head);
  const auto put = [&](const std::string& frame, bool more) {
    despite_signals([&] {
      const auto flags =
          zmq::send_flags::dontwait | (more ? zmq::send_flags::sndmore : zmq::send_flags::none);
      if (!state_->socket.send(zmq::buffer(frame), flags))
        throw PeerLost(state_->peer + " takes no more messages");
    });
  };
  if (state_->role == Role::listen) put(message.sender, true);
  put(head, !message.payload.empty());
  if (!message.payload.empty()) put(message.payload, false);
  state_->last_used = Clock::now();
}

uint64_t Socket::send_request(Message request) {
  request.head["id"] = ++state_->last_id;
  send(request);
  return state_->last_id;
}

std::optional<Message> Socket::take() {
  const bool listens = state_->role == Role::listen;
  std::vector<zmq::message_t> frames;
  despite_signals([&] {
    (void)zmq::recv_multipart(state_->socket, std::back_inserter(frames), zmq::recv_flags::dontwait);
  });
  const size_t head = listens ? 1 : 0;
  if (frames.size() <= head) return std::nullopt;
  state_->last_used = Clock::now();
  Message message;
  if (listens) message.sender = frames[0].to_string();
  try {
    message.head = decode_head(frames[head].to_string_view());
    check_version(message.head);
  } catch (const Error& error) {
    if (!listens) throw Error("cannot talk to " + state_->peer + ": " + error.what());
    send(refusal_of(message, error.what()));
    return std::nullopt;
  }
  if (frames.size() > head + 1) message.payload = frames[head + 1].to_string();
  return message;
}

std::optional<Message> Socket::receive(Milliseconds limit, int wake_fd) {
  std::array<zmq_pollitem_t, 3> items{{{state_->socket.handle(), 0, ZMQ_POLLIN, 0},
                                       {state_->departures.handle(), -1, ZMQ_POLLIN, 0},
                                       {nullptr, wake_fd, ZMQ_POLLIN, 0}}};
  const auto poll = [&](Milliseconds wait) { return zmq_poll(items.data(), items.size(), wait.count()) > 0; };
  const auto end = limit.count() < 0 ? Clock::time_point::max() : Clock::now() + limit;
  bool ready = false;
  spin_until(std::min(state_->last_used + kAwakeFor, end), [&] { return ready = poll(Milliseconds(0)); });
  if (limit.count() > 0)
    limit = std::max(std::chrono::ceil<Milliseconds>(end - Clock::now()), Milliseconds(0));
  if (!ready && !poll(limit)) return std::nullopt;
  if (items[1].revents != 0 && zmq_poll(items.data(), 1, 20) == 0)
    throw PeerLost(state_->peer + " has ended");
  return items[0].revents != 0 ? take() : std::nullopt;
}

Message Socket::request(Message request, Milliseconds limit, const std::function<void()>& while_waiting) {
  const uint64_t id = send_request(std::move(request));
  for (const auto deadline = Clock::now() + limit; Clock::now() < deadline;) {
    std::optional<Message> reply = receive(Milliseconds(50));
    if (reply && reply->head.value("reply_to", Json()) == id) {
      const auto refusal = optional_at<std::string>(reply->head, "error");
      if (!refusal) return std::move(*reply);
      if (reply->head.value("lost", false)) throw PeerLost(*refusal);
      throw Error(*refusal);
    }
    if (while_waiting) while_waiting();
  }
  throw PeerLost(state_->peer + " did not answer within " +
                 short_number(static_cast<double>(limit.count()) / 1000) +
                 " s. If it is only slow, raise the limit: set gpu-compare timeout SECONDS");
}

SocketFile::SocketFile(std::string path) : path_(std::move(path)), maker_(getpid()) {
  if (struct stat status{}; lstat(path_.c_str(), &status) == 0) inode_ = status.st_ino;
}

void SocketFile::remove() const {
  struct stat status {};
  if (maker_ == getpid() && lstat(path_.c_str(), &status) == 0 && status.st_ino == inode_)
    unlink(path_.c_str());
}

}  // namespace gpudiff::wire
