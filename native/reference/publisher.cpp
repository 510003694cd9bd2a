#include "reference/publisher.hpp"

#include "base/text.hpp"
#include "operand/description.hpp"

namespace gpudiff {
namespace {

// A client that was killed never gives its lease back.
constexpr std::chrono::minutes kAbandonedAfter(10);

}  // namespace

Publisher::Publisher(const std::string& path) : path_(path) {}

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

void Publisher::publish_function(const std::string& name) {
  const std::scoped_lock lock(mutex_);
  entries_[name] = {};
}

Json Publisher::list() {
  const std::scoped_lock lock(mutex_);
  Json names = Json::object();
  for (const auto& [name, entry] : entries_) {
    if (entry.once) continue;
    names[name] = entry.description;
    if (!entry.description.is_null()) names[name]["on_device"] = entry.on_device;
  }
  return {{"names", names}, {"pid", getpid()}};
}

Publisher::Entry Publisher::find(const std::string& name) {
  const std::scoped_lock lock(mutex_);
  if (const auto found = entries_.find(name); found != entries_.end()) {
    return found->second.once ? entries_.extract(found).mapped() : found->second;
  }
  std::vector<std::string> names;
  for (const auto& [known, entry] : entries_) {
    if (!entry.once) names.push_back(printable(known));
  }
  throw Error("the reference has nothing named '" + printable(name) +
              "'. It publishes: " + (names.empty() ? "nothing yet" : join(names, ", ")) + ".");
}

Json Publisher::look_up(const Json& request) {
  const std::string name = request.at("name");
  const Entry entry = find(name);
  if (entry.description.is_null())
    throw Error("ref:" + name + " is a function. Call it: ref:" + name + "(OPERAND, ...)");
  Json reply = entry.description;
  reply["memory"] = {
      {"kind", "host"}, {"base", entry.span.begin}, {"size", entry.span.size()}, {"routes", {"streamed"}}};
  if (entry.on_device && entry.span.size() > 0) {
    const Json described = exporter_.describe({entry.span.begin}, request);
    if (described["gpu"] == "timed out") {
      throw Error(
          "the reference's GPU work has not finished. Try again, or use --no-sync to look at its memory as "
          "it is.");
    }
    if (described["memories"][0].is_null())
      throw Error("the device memory of ref:" + name + " has been freed. Publish it again.");
    reply["memory"] = described["memories"][0];
  }
  const std::string lease = std::to_string(++leases_made_) + "/";
  leases_[lease] = {entry, Clock::now()};
  reply["lease"] = lease;
  return reply;
}

void Publisher::end_lease(const std::string& name) {
  exporter_.unstage(name);
  leases_.erase(name);
}

std::optional<wire::Message> Publisher::handle(const wire::Message& request) {
  for (auto next = leases_.begin(); next != leases_.end();) {
    const auto lease = next++;
    if (Clock::now() - lease->second.used > kAbandonedAfter) end_lease(std::string(lease->first));
  }

  const std::string op = request.head.at("op");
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
  const Entry& entry = lease->second.entry;
  if (request.head.contains("gather") &&
      !entry.span.holds(wire::read_gather(request.head["gather"]).span())) {
    throw Error("the request reaches outside the published array");
  }
  return op == "read" && !entry.on_device ? Exporter::read_host(request) : exporter_.serve(request);
}

}  // namespace gpudiff
