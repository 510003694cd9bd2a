#include "core/wire/trigger.hpp"

#include <sys/eventfd.h>

#include "core/base/error.hpp"
#include "core/base/threads.hpp"

namespace gpudiff::wire {
namespace {

Trigger::Outcome await(Socket& source, const Json& expected, Socket& target, Json request, int ending) {
  for (eventfd_t count = 0; eventfd_read(ending, &count) != 0;) {
    std::optional<Message> reply = source.receive(Milliseconds(-1), ending);
    if (!reply || reply->head.value("reply_to", Json()) != expected.at("reply_to")) continue;
    if (reply->head != expected) return {std::move(reply->head), std::nullopt};
    return {std::move(reply->head), target.send_request({std::move(request)})};
  }
  return {};
}

}  // namespace

Trigger::Trigger(Socket& source, Json expected, Socket& target, Json request)
    : ending_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  if (!ending_) throw_errno("cannot make an eventfd");
  const SignalsBlocked blocked;
  outcome_ = std::async(std::launch::async, await, std::ref(source), std::move(expected), std::ref(target),
                        std::move(request), ending_.get());
}

Trigger::~Trigger() { eventfd_write(ending_.get(), 1); }

Trigger::Outcome Trigger::end() {
  eventfd_write(ending_.get(), 1);
  return outcome_.get();
}

}  // namespace gpudiff::wire
