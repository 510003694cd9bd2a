#include "peer/reference/publisher.hpp"

#include "core/base/text.hpp"
#include "engine/operand/resolve.hpp"
#include "engine/operand/sources.hpp"

namespace gpudiff {
namespace {

// A client that was killed never gives its lease back.
constexpr std::chrono::minutes kAbandonedAfter(10);

}  // namespace

Publisher::Publisher(const std::string& path)
    : path_(path), meeting_(path, [this](wire::Message reply) { answer(std::move(reply)); }) {}

void Publisher::start(Delegate delegate) {
  delegate_ = std::move(delegate);
  service_ = std::make_unique<wire::Service>(
      path_, [this](const wire::Message& request) { return handle(request); });
}

void Publisher::publish(const std::string& name, const Json& description, bool on_device,
                        std::shared_ptr<const void> keeper, bool once) {
  const Entry entry{description, own_span(read_operand(description)), on_device, once, std::move(keeper)};
  const std::scoped_lock lock(mutex_);
  entries_[name] = entry;
}

void Publisher::publish_borrowed(const std::string& name, const Json& description, bool on_device) {
  const std::scoped_lock serving(serving_);
  revoke(name);
  publish(name, description, on_device, nullptr, false);
}

void Publisher::revoke(const std::string& name) {
  for (auto& [key, lease] : leases_) lease.revoked |= !lease.entry.checked && lease.name == name;
}

void Publisher::publish_function(const std::string& name) {
  const std::scoped_lock lock(mutex_);
  entries_[name] = {};
}

void Publisher::withdraw(const std::string& name) {
  const std::scoped_lock serving(serving_);
  revoke(name);
  const std::scoped_lock lock(mutex_);
  entries_.erase(name);
}

void Publisher::withdraw_all() {
  const std::scoped_lock serving(serving_);
  for (auto& [key, lease] : leases_) lease.revoked = true;
  const std::scoped_lock lock(mutex_);
  entries_.clear();
}

// The partner maps the array for this check alone: between checks it may be freed, which is undefined while
// it is mapped. A copy into a buffer that stays mapped costs more, as the GPU then switches processes twice.
Json Publisher::offer(const lockstep::Checked& array) {
  if (!array.fault.empty()) throw Error(array.fault);
  Json labelled = array.description;
  labelled["label"] = array.name;
  const Span span = own_span(local_operand(labelled, array.on_device, true));
  const Entry entry{array.description, span, array.on_device, false, nullptr, true};
  const Json memory = array.on_device && span.size() > 0 ? Exporter::describe_idle(span.begin) : Json();
  const std::scoped_lock serving(serving_);
  const std::scoped_lock lock(mutex_);
  checked_[array.name] = entry;
  return lend(array.name, entry, memory, true);
}

void Publisher::open_check(const std::vector<lockstep::Checked>& arrays, const std::string& place,
                           bool lingers) {
  withdraw_check();
  Json offers = Json::object();
  for (const lockstep::Checked& array : arrays) {
    try {
      if (offers.contains(array.name)) throw Error("it is named twice. Rename one.");
      offers[array.name] = offer(array);
    } catch (const Error& error) {
      offers[array.name] = {{"fault", error.what()}};
    }
  }
  meeting_.open(std::move(offers), place, lingers);
}

void Publisher::withdraw_check() {
  const std::scoped_lock serving(serving_);
  end_leases([](const Lease& lease) { return lease.offered; });
  for (auto& [key, lease] : leases_) lease.revoked |= lease.entry.checked;
  const std::scoped_lock lock(mutex_);
  checked_.clear();
}

bool Publisher::publishes(const std::string& name) {
  const std::scoped_lock lock(mutex_);
  return entries_.contains(name);
}

Json Publisher::list() {
  const std::scoped_lock lock(mutex_);
  Json names = Json::object();
  for (const auto* group : {&entries_, &checked_}) {
    for (const auto& [name, entry] : *group) {
      if (entry.once) continue;
      names[name] = entry.description;
      if (!entry.description.is_null()) names[name]["on_device"] = entry.on_device;
    }
  }
  return {{"names", names}, {"pid", getpid()}};
}

Publisher::Entry Publisher::find(const std::string& name) {
  const std::scoped_lock lock(mutex_);
  if (const auto found = checked_.find(name); found != checked_.end()) return found->second;
  if (const auto found = entries_.find(name); found != entries_.end()) {
    return found->second.once ? entries_.extract(found).mapped() : found->second;
  }
  std::vector<std::string> names;
  for (const auto& [known, entry] : entries_) {
    if (!entry.once && !checked_.contains(known)) names.push_back(printable(known));
  }
  for (const auto& [known, entry] : checked_) names.push_back(printable(known));
  throw Error("the reference has nothing named '" + printable(name) + "'." + suggestion(name, names) +
              " It publishes: " + (names.empty() ? "nothing yet" : join(names, ", ")) + ".");
}

Json Publisher::look_up(const Json& request) {
  const std::string name = request.at("name");
  const Entry entry = find(name);
  if (entry.description.is_null())
    throw Error("ref:" + name + " is a function. Call it: ref:" + name + "(OPERAND, ...)");
  if (!entry.on_device || entry.span.size() == 0) return lend(name, entry, nullptr, false);
  const Json described = exporter_.describe({entry.span.begin}, request);
  if (described["gpu"] == "timed out") {
    throw Error(
        "the reference's GPU work has not finished. Try again, or use --no-sync to look at its memory as it "
        "is.");
  }
  if (described["memories"][0].is_null())
    throw Error("the device memory of ref:" + name + " has been freed. Publish it again.");
  return lend(name, entry, described["memories"][0], false);
}

Json Publisher::lend(const std::string& name, const Entry& entry, const Json& device_memory, bool offered) {
  const std::string lease = std::to_string(++leases_made_) + "/";
  leases_[lease] = {name, entry, Clock::now(), offered};
  Json lent = entry.description;
  lent["lease"] = lease;
  lent["memory"] = device_memory;
  if (device_memory.is_null()) {
    lent["memory"] = {
        {"kind", "host"}, {"base", entry.span.begin}, {"size", entry.span.size()}, {"routes", {"streamed"}}};
  }
  return lent;
}

void Publisher::end_lease(const std::string& name) {
  exporter_.unstage(name);
  leases_.erase(name);
}

void Publisher::end_leases(const std::function<bool(const Lease&)>& is_over) {
  for (auto next = leases_.begin(); next != leases_.end();) {
    const auto lease = next++;
    if (is_over(lease->second)) end_lease(std::string(lease->first));
  }
}

std::optional<wire::Message> Publisher::handle(const wire::Message& request) {
  const std::string op = request.head.at("op");
  if (op == "meet") {
    meeting_.meet(request, publishes(request.head.value("name", "")));
    return std::nullopt;
  }
  if (op == "sequel") return reply_to(request, meeting_.tell_sequel(request.head));
  if (op == "verdict") {
    meeting_.judge(request.head);
    return reply_to(request, Json::object());
  }

  const std::scoped_lock serving(serving_);
  end_leases([](const Lease& it) { return !it.offered && Clock::now() - it.used > kAbandonedAfter; });

  if (op == "list") return reply_to(request, list());
  if (op == "lookup") return reply_to(request, look_up(request.head));
  if (op == "status") return exporter_.serve(request);
  if (!request.head.contains("lease")) {
    if (op == "call" && !find(request.head.at("name")).description.is_null()) {
      throw Error("ref:" + printable(request.head.at("name")) +
                  " is an array, not a function. Leave out the parentheses.");
    }
    delegate_(request);
    return std::nullopt;
  }

  const auto lease = leases_.find(request.head.at("lease"));
  if (lease == leases_.end()) throw Error("the reference no longer holds this array. Compare again.");
  lease->second.used = Clock::now();
  if (op == "release") {
    end_lease(std::string(lease->first));
    return reply_to(request, Json::object());
  }
  if (lease->second.revoked && op != "unstage")
    throw Error("the reference let go of this array while it was being read. Compare again.");
  const Entry& entry = lease->second.entry;
  if (request.head.contains("gather") &&
      !entry.span.holds(wire::read_gather(request.head["gather"]).span())) {
    throw Error("the request reaches outside the published array");
  }
  return op == "read" && !entry.on_device ? Exporter::read_host(request) : exporter_.serve(request);
}

}  // namespace gpudiff
