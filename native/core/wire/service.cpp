#include "core/wire/service.hpp"

#include <sys/eventfd.h>

#include <future>

#include "core/base/error.hpp"
#include "core/base/threads.hpp"

namespace gpudiff::wire {

Service::Service(const std::string& path, Handler handler, Observer replied)
    : handler_(std::move(handler)),
      replied_(std::move(replied)),
      wake_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  if (!wake_) throw_errno("cannot make an eventfd");
  const auto listening = std::make_shared<std::promise<void>>();
  thread_ = start_quiet_thread([this, path, listening] {
    // ZeroMQ's threads bear their creator's name until they first run.
    pthread_setname_np(pthread_self(), kThreadName);
    std::optional<Socket> socket;
    try {
      socket.emplace(Socket::Role::listen, path, "the client");
    } catch (const std::exception&) {
      return listening->set_exception(std::current_exception());
    }
    listening->set_value();
    serve(*socket);
  });
  try {
    listening->get_future().get();
  } catch (const std::exception&) {
    thread_.join();
    throw;
  }
}

Service::~Service() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  eventfd_write(wake_.get(), 1);
  thread_.join();
}

void Service::post(Message reply) {
  const std::scoped_lock lock(mutex_);
  outbox_.push_back(std::move(reply));
  eventfd_write(wake_.get(), 1);
}

void Service::deliver(Socket& socket, const Message& reply) {
  try {
    socket.send(reply);
  } catch (const Error& error) {
    socket.send({{{"reply_to", reply.head.at("reply_to")}, {"error", error.what()}}, {}, reply.sender});
  }
  if (replied_) replied_(reply);
}

void Service::answer(Socket& socket, const Message& request) {
  std::optional<Message> reply;
  try {
    reply = handler_(request);
  } catch (const std::exception& error) {
    reply = refusal_of(request, error.what());
  }
  if (reply) deliver(socket, *reply);
}

void Service::serve(Socket& socket) {
  for (bool stopping = false; !stopping;) {
    try {
      const std::optional<Message> request = socket.receive(Milliseconds(-1), wake_.get());
      eventfd_t ignored = 0;
      eventfd_read(wake_.get(), &ignored);
      std::deque<Message> replies;
      {
        const std::scoped_lock lock(mutex_);
        replies.swap(outbox_);
        stopping = stopping_;
      }
      for (const Message& reply : replies) deliver(socket, reply);
      if (request) answer(socket, *request);
    } catch (const std::exception&) {
      // Not even a refusal could be sent. The client's time limit tells it, and the host process lives on.
      std::this_thread::sleep_for(Milliseconds(10));
    }
  }
}

}  // namespace gpudiff::wire
