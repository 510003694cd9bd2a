#include <sys/eventfd.h>

#include <pybind11/functional.h>

#include "bindings/casters.hpp"
#include "core/base/progress.hpp"
#include "core/memory/remote.hpp"
#include "core/wire/rendezvous.hpp"
#include "peer/lockstep/partner.hpp"
#include "peer/lockstep/settings.hpp"
#include "peer/reference/publisher.hpp"

namespace gpudiff {
namespace {

wire::Milliseconds milliseconds(double seconds) {
  return wire::Milliseconds(static_cast<int64_t>(std::min(seconds, 1e9) * 1000));
}

// What the publisher's thread has for Python. It cannot take Python's lock, so it leaves it here.
struct Mailbox {
  std::mutex mutex;
  std::vector<wire::Message> requests;
  std::vector<uint64_t> retired;
  Descriptor bell{eventfd(0, EFD_CLOEXEC)};

  template <class T>
  void leave(std::vector<T>& box, const T& item) {
    const std::scoped_lock lock(mutex);
    box.push_back(item);
    eventfd_write(bell.get(), 1);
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
    publisher.set_checking(checking);
    publisher.start([box = mailbox](const wire::Message& request) { box->leave(box->requests, request); });
  }

  void publish(const std::string& name, const protocol::Description& description, bool on_device,
               uint64_t ticket, bool once) {
    const std::shared_ptr<const void> keeper(
        nullptr, [box = mailbox, ticket](const void*) { box->leave(box->retired, ticket); });
    publisher.publish(name, description, on_device, keeper, once);
  }

  void open_check(const std::vector<std::tuple<std::string, protocol::Description, bool>>& arrays,
                  const std::string& place, bool lingers) {
    std::vector<lockstep::Checked> checked;
    for (const auto& [name, description, on_device] : arrays)
      checked.push_back({name, description, on_device});
    publisher.open_check(checked, place, lingers);
  }

  lockstep::Verdict await_verdict(const lockstep::Say& say) {
    const ProgressScope interruptible(check_signals);
    return publisher.await_verdict(say);
  }

  std::optional<std::string> part(const lockstep::Say& say) {
    const ProgressScope interruptible(check_signals);
    return publisher.part(say);
  }

  std::pair<std::vector<wire::Message>, std::vector<uint64_t>> collect() const {
    const std::scoped_lock lock(mailbox->mutex);
    return {std::exchange(mailbox->requests, {}), std::exchange(mailbox->retired, {})};
  }
};

void bind_lockstep(py::module_& module) {
  using lockstep::Outcome;
  using lockstep::Verdict;
  py::class_<Outcome>(module, "Outcome")
      .def(py::init<std::string, std::string, std::string, uint64_t>())
      .def_static("not_compared", lockstep::not_compared)
      .def_static("skipped", lockstep::skipped)
      .def_readonly("name", &Outcome::name)
      .def_readonly("text", &Outcome::text)
      .def_readonly("report", &Outcome::report);
  py::class_<Verdict>(module, "Verdict")
      .def_readonly("number", &Verdict::number)
      .def_readonly("outcomes", &Verdict::outcomes)
      .def("passed", &Verdict::passed)
      .def("mismatches", &Verdict::mismatches)
      .def("text", &Verdict::text)
      .def("json", &Verdict::json);
  module.def("on_mismatch", lockstep::on_mismatch);
  module.def("meet_for_watch", lockstep::meet_for_watch, WithoutGil());
  module.def("conclude_for_watch", lockstep::conclude_for_watch, WithoutGil());
  module.def(
      "sequel_for_watch",
      [](const Peer& reference, const Json& watched) {
        return lockstep::sequel_of(reference, watched, [](const std::string&) {});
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
  py::class_<PythonPublisher>(module, "Publisher")
      .def(py::init<const std::string&, bool>())
      .def("open_check", &PythonPublisher::open_check, WithoutGil())
      .def("await_verdict", &PythonPublisher::await_verdict, WithoutGil())
      .def(
          "withdraw_check", [](PythonPublisher& self) { self.publisher.withdraw_check(); }, WithoutGil())
      .def("part", &PythonPublisher::part, WithoutGil())
      .def("end_checks", [](PythonPublisher& self) { self.publisher.set_checking(false); })
      .def("publish", &PythonPublisher::publish)
      .def("publish_function",
           [](PythonPublisher& self, const std::string& name) { self.publisher.publish_function(name); })
      .def_property_readonly("bell", [](const PythonPublisher& self) { return self.mailbox->bell.get(); })
      .def("collect", &PythonPublisher::collect)
      .def("reply", [](PythonPublisher& self, const Message& request, const Json& head) {
        self.publisher.answer(reply_to(request, head));
      });
}

}  // namespace gpudiff
