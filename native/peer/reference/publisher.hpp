// The serving side of a reference. It never takes Python's lock, so it answers while Python is busy.
#pragma once

#include <chrono>
#include <future>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "core/wire/handlers.hpp"
#include "core/wire/service.hpp"
#include "peer/exporter/exporter.hpp"
#include "peer/lockstep/checked_array.hpp"
#include "peer/lockstep/server.hpp"

namespace gpudiff {

class Publisher {
 public:
  explicit Publisher(const std::string& path);

  struct Array {
    protocol::Description description;
    bool on_device = false;
    // Dropped, on any thread, once the name has been replaced and no comparison uses the array.
    std::shared_ptr<const void> owner = nullptr;
  };
  enum class Lifetime : uint8_t {
    lasting,
    once,     // It goes with its first lookup.
    per_use,  // It is only listed. Each lookup gets the array from the resolver.
  };

  void publish(const std::string& name, const Array& array, Lifetime lifetime);
  void publish_function(const std::string& name);
  // For memory that nothing can keep alive. Once it has been replaced or withdrawn, no request reads it.
  void publish_borrowed(const std::string& name, const protocol::Description& description, bool on_device);
  void withdraw(const std::string& name);
  void withdraw_all();
  // Unlike withdraw(), this lets a comparison that has the array finish.
  void forget(const std::string& name);

  // Lockstep, for one thread at a time.
  lockstep::Server& checks() { return checks_; }
  // Waits for the arrays' GPU work, and offers them to the client. They can also be looked up, until
  // withdraw_check() or the next check; the caller keeps them alive that long.
  void open_check(const std::vector<lockstep::CheckedArray>& arrays, const std::string& place,
                  bool under_debugger);
  void withdraw_check();

  // Takes the calls of functions, which only the owner of the process can run. Each needs an answer().
  using Delegate = std::function<void(const wire::Message&)>;
  // Is asked before each use of a name, and may publish or forget it. Its answer is the array as it is now,
  // or nothing where what is published holds. The empty name stands for all of them.
  using Resolver = std::function<std::future<std::optional<Array>>(const std::string& name)>;
  void start(Delegate delegate, Resolver resolver = nullptr);
  void answer(wire::Message reply) { service_->post(std::move(reply)); }

 private:
  using Clock = std::chrono::steady_clock;
  struct Entry {
    std::optional<protocol::Description> description;  // Empty for a function.
    Span span;
    bool on_device = false;
    Lifetime lifetime = Lifetime::lasting;
    std::shared_ptr<const void> owner;
    bool checked = false;
  };
  // Keeps an array alive for one comparison.
  struct Lease {
    std::string name;
    Entry entry;
    Clock::time_point used;
    bool offered;  // It came with a check, and ends with it.
    bool revoked = false;
  };

  static Entry entry_for(const Array& array, Lifetime lifetime);
  wire::Handlers make_handlers();
  std::unique_lock<std::mutex> start_serving();
  protocol::Description offer(const lockstep::CheckedArray& array);
  bool publishes(const std::string& name);
  Entry find(const std::string& name);
  Entry resolve(const std::string& name, std::optional<int64_t> wait_ms);
  protocol::Published list();
  protocol::Description look_up(const protocol::LookUp& request);
  protocol::Description lease_out(const std::string& name, const Entry& entry,
                                  const std::optional<protocol::MemoryInfo>& device_memory, bool offered);
  Lease& renew(const std::string& lease);
  const Entry& entry_to_read(const std::string& lease, const Gather& source);
  void revoke(const std::string& name);
  void end_lease(const std::string& name);
  void end_leases(const std::function<bool(const Lease&)>& is_over);

  std::string path_;
  std::mutex mutex_;
  std::map<std::string, Entry> entries_;
  std::map<std::string, Entry> checked_;  // These hide entries of the same name.
  lockstep::Server checks_;
  // Held while a request about an array is served. It guards the rest, and is taken before mutex_.
  std::mutex serving_;
  std::map<std::string, Lease> leases_;
  uint64_t leases_made_ = 0;
  // That of the thread in the open check, which may be the only one that can read memory from a pool.
  std::shared_ptr<std::atomic<CUcontext>> checking_context_ = std::make_shared<std::atomic<CUcontext>>();
  Exporter exporter_;
  Delegate delegate_;
  Resolver resolver_;
  std::unique_ptr<wire::Service> service_;
};

}  // namespace gpudiff
