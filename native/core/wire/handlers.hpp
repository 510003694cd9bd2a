// The table of the requests that a process answers.
#pragma once

#include <functional>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/wire/codec.hpp"

namespace gpudiff::wire {

class Handlers {
 public:
  // `handler` takes the request and gives its result. Or it also takes the Message, and gives the whole
  // reply, or nothing if that is posted later.
  template <class Request, class Handler>
  void on(const Handler& handler) {
    table_[Request::kOp] = [handler](const Message& message) -> std::optional<Message> {
      const auto request = decode<Request>(message.head);
      if constexpr (std::is_invocable_v<Handler, const Request&>) {
        return reply_to(message, encode<typename Request::Result>(handler(request)));
      } else {
        return handler(request, message);
      }
    };
  }

  std::optional<Message> answer(const Message& message) const {
    const std::string op = message.head.at("op");
    const auto found = table_.find(op);
    if (found == table_.end())
      throw Error("unknown request '" + printable(op) + "'. Install the same gpudiff on both sides.");
    return found->second(message);
  }

 private:
  std::map<std::string, std::function<std::optional<Message>(const Message&)>> table_;
};

}  // namespace gpudiff::wire
