// The serving side of a reference. It never needs Python's lock, so it answers while Python is busy.
#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "exporter/exporter.hpp"
#include "wire/service.hpp"

namespace gpudiff {

class Publisher {
 public:
  explicit Publisher(const std::string& path);

  // `description` is as read_operand() takes it. `keeper` is dropped, on any thread, once the name has been
  // replaced and no comparison uses the array. An array that is `once` goes with its first lookup.
  void publish(const std::string& name, const Json& description, bool on_device,
               std::shared_ptr<const void> keeper, bool once);
  void publish_function(const std::string& name);

  // Requests that only the owner of the process can serve, such as "call". Each needs an answer().
  using Delegate = std::function<void(const wire::Message&)>;
  void start(Delegate delegate);
  void answer(wire::Message reply) { service_->post(std::move(reply)); }

 private:
  using Clock = std::chrono::steady_clock;
  struct Entry {
    Json description;  // Null for a function.
    Span span;
    bool on_device = false;
    bool once = false;
    std::shared_ptr<const void> keeper;
  };
  // Keeps an array alive for one comparison.
  struct Lease {
    Entry entry;
    Clock::time_point used;
  };

  std::optional<wire::Message> handle(const wire::Message& request);
  Entry find(const std::string& name);
  Json list();
  Json look_up(const Json& request);
  void end_lease(const std::string& name);

  std::string path_;
  std::mutex mutex_;
  std::map<std::string, Entry> entries_;
  // The rest is for the service's thread.
  std::map<std::string, Lease> leases_;
  uint64_t leases_made_ = 0;
  Exporter exporter_;
  Delegate delegate_;
  std::unique_ptr<wire::Service> service_;
};

}  // namespace gpudiff
