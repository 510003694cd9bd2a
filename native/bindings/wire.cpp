#include <sys/eventfd.h>

#include <pybind11/functional.h>

#include "bindings/casters.hpp"
#include "core/base/progress.hpp"
#include "core/memory/remote.hpp"
#include "core/wire/rendezvous.hpp"
#include "peer/lockstep/client.hpp"
#include "peer/lockstep/settings.hpp"
#include "peer/reference/publisher.hpp"

namespace gpudiff {
namespace {

wire::Milliseconds milliseconds(double seconds) {
  return wire::Milliseconds(static_cast<int64_t>(std::min(seconds, 1e9) * 1000));
}

// The publisher's question what a name stands for.
struct Query {
  using Answer = std::promise<std::optional<Publisher::Array>>;
  std::string name;
  std::function<std::shared_ptr<const void>(uint64_t ticket)> owner_for;
  std::shared_ptr<Answer> answer = std::make_shared<Answer>();
};

// What the publisher's thread has for Python. It cannot take Python's lock, so it queues it here.
struct Mailbox {
  std::mutex mutex;
  std::vector<wire::Message> requests;
  std::vector<Query> queries;
  std::vector<uint64_t> released;
  Descriptor event_fd{eventfd(0, EFD_CLOEXEC)};

  template <class T>
  void push(std::vector<T>& box, const T& item) {
    const std::scoped_lock lock(mutex);
    box.push_back(item);
    eventfd_write(event_fd.get(), 1);
  }
};

void check_signals(std::optional<double> /*fraction*/) {
  const py::gil_scoped_acquire gil;
  if (PyErr_CheckSignals() != 0) throw py::error_already_set();
}

struct PythonPublisher {
  std::shared_ptr<Mailbox> mailbox = std::make_shared<Mailbox>();
  Publisher publisher;

  PythonPublisher(const std::string& path, bool checking) : publisher(path) {
    if (checking) publisher.checks().begin_checks();
    publisher.start([box = mailbox](const wire::Message& request) { box->push(box->requests, request); },
                    [this](const std::string& name) {
                      const Query query{name, [this](uint64_t ticket) { return owner_for(ticket); }};
                      auto answer = query.answer->get_future();
                      mailbox->push(mailbox->queries, query);
                      return answer;
                    });
  }

  std::shared_ptr<const void> owner_for(uint64_t ticket) const {
    return {nullptr, [box = mailbox, ticket](const void*) { box->push(box->released, ticket); }};
  }

  void publish(const std::string& name, const protocol::Description& description, bool on_device,
               std::optional<uint64_t> ticket, Publisher::Lifetime lifetime) {
    publisher.publish(name, {description, on_device, ticket ? owner_for(*ticket) : nullptr}, lifetime);
  }

  void open_check(const std::vector<std::tuple<std::string, protocol::Description, bool>>& arrays,
                  const std::string& place, bool under_debugger) {
    std::vector<lockstep::CheckedArray> checked;
    for (const auto& [name, description, on_device] : arrays)
      checked.push_back({name, description, on_device});
    publisher.open_check(checked, place, under_debugger);
  }

  lockstep::Verdict await_verdict(const lockstep::Notify& notify) {
    const ProgressScope interruptible(check_signals);
    return publisher.checks().await_verdict(notify);
  }

  std::optional<std::string> find_next_check(const lockstep::Notify& notify) {
    const ProgressScope interruptible(check_signals);
    return publisher.checks().find_next_check(notify);
  }

  std::tuple<std::vector<wire::Message>, std::vector<Query>, std::vector<uint64_t>> collect() const {
    const std::scoped_lock lock(mailbox->mutex);
    return {std::exchange(mailbox->requests, {}), std::exchange(mailbox->queries, {}),
            std::exchange(mailbox->released, {})};
  }
};

void bind_names(py::module_& module) {
  py::enum_<Publisher::Lifetime>(module, "Lifetime")
      .value("lasting", Publisher::Lifetime::lasting)
      .value("once", Publisher::Lifetime::once)
      .value("per_use", Publisher::Lifetime::per_use);
  py::class_<Query>(module, "Query")
      .def_readonly("name", &Query::name)
      .def("answer",
           [](Query& query, const protocol::Description& description, bool on_device, uint64_t ticket) {
             query.answer->set_value(Publisher::Array{description, on_device, query.owner_for(ticket)});
           })
      .def("leave", [](Query& query) { query.answer->set_value(std::nullopt); })
      .def("refuse", [](Query& query, const std::string& reason) {
        query.answer->set_exception(std::make_exception_ptr(Error(reason)));
      });
}

void bind_lockstep(py::module_& module) {
  using namespace lockstep;
  using lockstep::Verdict;
  py::class_<Verdict>(module, "Verdict")
      .def_readonly("number", &Verdict::number)
      .def_readonly("outcomes", &Verdict::outcomes)
      .def("passed", &Verdict::passed)
      .def("mismatches", &Verdict::mismatches)
      .def("text", &Verdict::text)
      .def("json", [](const Verdict& verdict) { return to_text(verdict.json()); });
  module.def("not_compared", not_compared);
  module.def("skipped", skipped);
  module.def("on_mismatch", on_mismatch);
  module.def(
      "join_check",
      [](const Peer& reference, pid_t program, const std::string& name, std::optional<uint64_t> held) {
        return join_check(reference, {ProcessId::of(program), name, held});
      },
      WithoutGil());
  module.def(
      "finish_check",
      [](Peer& reference, uint64_t ticket, std::vector<Outcome> outcomes) {
        finish_check(reference, {ticket, "a watch", true, std::move(outcomes)});
      },
      WithoutGil());
  module.def(
      "find_next_check",
      [](const Peer& reference, const ProcessId& program) {
        return find_next_check(reference, program, [](const std::string&) {});
      },
      WithoutGil());
}

}  // namespace

void bind_wire(py::module_& module) {
  using wire::Message;
  using wire::Socket;
  module.def("socket_path", wire::socket_path);
  module.def("reference_path", [] { return lockstep::reference_path(); });
  module.def("is_live", wire::is_live);

  py::class_<Message>(module, "Message")
      .def_property_readonly("head", [](const Message& message) { return python_of(message.head); })
      .def_property_readonly("payload", [](const Message& message) { return py::bytes(message.payload); });

  py::class_<Peer, std::shared_ptr<Peer>>(module, "Peer")
      .def(py::init([](const std::string& path, const std::string& name, double seconds) {
        return Peer{std::make_shared<Socket>(Socket::Role::connect, path, name), "", milliseconds(seconds)};
      }))
      .def("ask", &Peer::exchange, WithoutGil())
      .def("notify", [](Peer& peer, const Json& head) {
        peer.socket->send({head, {}, peer.sender});
      });

  py::class_<Socket, std::shared_ptr<Socket>>(module, "Listener")
      .def(py::init([](const std::string& path) {
        return std::make_shared<Socket>(Socket::Role::listen, path, "the debugger");
      }))
      .def(
          "receive",
          [](Socket& socket, int wake_fd) { return socket.receive(wire::Milliseconds(-1), wake_fd); },
          WithoutGil())
      .def("reply", [](Socket& socket, const Message& request,
                       const Json& head) { socket.send(reply_to(request, head)); })
      .def("sender_of", [](const std::shared_ptr<Socket>& socket, const Message& request, double seconds) {
        return Peer{socket, request.sender, milliseconds(seconds)};
      });

  bind_lockstep(module);
  bind_names(module);
  py::class_<PythonPublisher>(module, "Publisher")
      .def(py::init<const std::string&, bool>())
      .def("open_check", &PythonPublisher::open_check, WithoutGil())
      .def("await_verdict", &PythonPublisher::await_verdict, WithoutGil())
      .def(
          "withdraw_check", [](PythonPublisher& self) { self.publisher.withdraw_check(); }, WithoutGil())
      .def("find_next_check", &PythonPublisher::find_next_check, WithoutGil())
      .def("end_checks", [](PythonPublisher& self) { self.publisher.checks().end_checks(); })
      .def("publish", &PythonPublisher::publish)
      .def("publish_function",
           [](PythonPublisher& self, const std::string& name) { self.publisher.publish_function(name); })
      .def("forget", [](PythonPublisher& self, const std::string& name) { self.publisher.forget(name); })
      .def_property_readonly("event_fd",
                             [](const PythonPublisher& self) { return self.mailbox->event_fd.get(); })
      .def("collect", &PythonPublisher::collect)
      .def("reply", [](PythonPublisher& self, const Message& request, const Json& head) {
        self.publisher.answer(reply_to(request, head));
      });
}

}  // namespace gpudiff
