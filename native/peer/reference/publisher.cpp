#include "peer/reference/publisher.hpp"

#include <algorithm>

#include "core/base/text.hpp"
#include "core/cuda/pointer.hpp"
#include "engine/operand/resolve.hpp"
#include "engine/operand/sources.hpp"

namespace gpudiff {
namespace {

// A client that was killed never gives its lease back.
constexpr std::chrono::minutes kAbandonedAfter(10);
// How long to wait for the resolver: where what was published will do without it, and where it will not.
constexpr std::chrono::milliseconds kShortWait(200);
constexpr std::chrono::milliseconds kLongWait(10'000);

}  // namespace

Publisher::Publisher(const std::string& path)
    : path_(path),
      checks_(path, [this](wire::Message reply) { answer(std::move(reply)); }),
      exporter_({.created_contexts = [context = checking_context_] {
        CUcontext handle = *context;
        return handle ? cuda::CreatedContexts{handle} : cuda::CreatedContexts();
      }}) {}

void Publisher::start(Delegate delegate, Resolver resolver) {
  resolver_ = std::move(resolver);
  delegate_ = std::move(delegate);
  service_ = std::make_unique<wire::Service>(
      path_, [handlers = make_handlers()](const wire::Message& request) { return handlers.answer(request); });
}

Publisher::Entry Publisher::entry_for(const Array& array, Lifetime lifetime) {
  const Span span = own_span(read_operand(array.description));
  return {array.description, span, array.on_device, lifetime, array.owner};
}

void Publisher::publish(const std::string& name, const Array& array, Lifetime lifetime) {
  const Entry entry = entry_for(array, lifetime);
  const std::scoped_lock lock(mutex_);
  entries_[name] = entry;
}

void Publisher::publish_borrowed(const std::string& name, const protocol::Description& description,
                                 bool on_device) {
  const std::scoped_lock serving(serving_);
  revoke(name);
  publish(name, {description, on_device}, Lifetime::lasting);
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
  forget(name);
}

void Publisher::forget(const std::string& name) {
  const std::scoped_lock lock(mutex_);
  entries_.erase(name);
}

void Publisher::withdraw_all() {
  const std::scoped_lock serving(serving_);
  for (auto& [key, lease] : leases_) lease.revoked = true;
  const std::scoped_lock lock(mutex_);
  entries_.clear();
}

// The client maps the array for this check alone: between checks it may be freed, which is undefined while
// it is mapped. A copy into a buffer that stays mapped costs more, as the GPU then switches processes twice.
protocol::Description Publisher::offer(const lockstep::CheckedArray& array) {
  if (!array.fault.empty()) throw Error(array.fault);
  const Span span = own_span(local_operand(array.description, {array.name}, array.on_device, true));
  const Entry entry{array.description, span, array.on_device, Lifetime::lasting, nullptr, true};
  const auto memory = array.on_device && span.size() > 0 ? Exporter::describe_idle(span.begin) : std::nullopt;
  const std::scoped_lock serving(serving_);
  const std::scoped_lock lock(mutex_);
  checked_[array.name] = entry;
  return lease_out(array.name, entry, memory, true);
}

void Publisher::open_check(const std::vector<lockstep::CheckedArray>& arrays, const std::string& place,
                           bool under_debugger) {
  withdraw_check();
  if (std::ranges::any_of(arrays, &lockstep::CheckedArray::on_device))
    *checking_context_ = cuda::current_context();
  std::vector<lockstep::OfferedArray> offers;
  for (const lockstep::CheckedArray& array : arrays) {
    if (const auto same = std::ranges::find(offers, array.name, &lockstep::OfferedArray::name);
        same != offers.end()) {
      same->fault = "it is named twice. Rename one.";
      continue;
    }
    try {
      offers.push_back({array.name, offer(array)});
    } catch (const Error& error) {
      offers.push_back({array.name, {}, error.what()});
    }
  }
  checks_.open(std::move(offers), place, under_debugger);
}

void Publisher::withdraw_check() {
  const std::scoped_lock serving(serving_);
  end_leases([](const Lease& lease) { return lease.offered; });
  for (auto& [key, lease] : leases_) lease.revoked |= lease.entry.checked;
  const std::scoped_lock lock(mutex_);
  checked_.clear();
  *checking_context_ = nullptr;
}

bool Publisher::publishes(const std::string& name) {
  const std::scoped_lock lock(mutex_);
  return entries_.contains(name);
}

protocol::Published Publisher::list() {
  if (resolver_) resolver_("").wait_for(kShortWait);
  const std::scoped_lock lock(mutex_);
  protocol::Published published{{}, getpid()};
  for (const auto* group : {&entries_, &checked_}) {
    for (const auto& [name, entry] : *group) {
      if (entry.lifetime == Lifetime::once) continue;
      auto& listed = published.names[name];
      if (const auto& array = entry.description)
        listed = {array->dtype, array->shape.value_or(Shape()), entry.on_device};
    }
  }
  return published;
}

Publisher::Entry Publisher::find(const std::string& name) {
  const std::scoped_lock lock(mutex_);
  if (const auto found = checked_.find(name); found != checked_.end()) return found->second;
  if (const auto found = entries_.find(name); found != entries_.end()) {
    return found->second.lifetime == Lifetime::once ? entries_.extract(found).mapped() : found->second;
  }
  std::vector<std::string> names;
  for (const auto& [known, entry] : entries_) {
    if (entry.lifetime != Lifetime::once && !checked_.contains(known)) names.push_back(printable(known));
  }
  for (const auto& [known, entry] : checked_) names.push_back(printable(known));
  throw Error("the reference has nothing named '" + printable(name) + "'." + suggestion(name, names) +
              " It publishes: " + (names.empty() ? "nothing yet" : join(names, ", ")) + ".");
}

Publisher::Entry Publisher::resolve(const std::string& name, std::optional<int64_t> wait_ms) {
  std::unique_lock lock(mutex_);
  const auto found = entries_.find(name);
  const Lifetime lifetime = found == entries_.end() ? Lifetime::lasting : found->second.lifetime;
  const bool is_settled = !resolver_ || lifetime == Lifetime::once || checked_.contains(name);
  lock.unlock();
  if (is_settled) return find(name);

  auto answer = resolver_(name);
  const auto limit = wait_ms ? std::chrono::milliseconds(*wait_ms) : kLongWait;
  if (answer.wait_for(lifetime == Lifetime::per_use ? limit : kShortWait) == std::future_status::ready) {
    if (const std::optional<Array> array = answer.get()) return entry_for(*array, lifetime);
  }
  Entry entry = find(name);
  if (entry.lifetime != Lifetime::per_use) return entry;
  throw Error("the reference's Python is too busy to say where ref:" + printable(name) +
              " is now. Try again when its present call has returned.");
}

protocol::Description Publisher::look_up(const protocol::LookUp& request) {
  const std::string& name = request.name;
  const Entry entry = resolve(name, request.wait_ms);
  if (!entry.description)
    throw Error("ref:" + name + " is a function. Call it: ref:" + name + "(OPERAND, ...)");
  if (entry.span.size() == 0 || !(entry.on_device || cuda::can_gpu_write(entry.span.begin)))
    return lease_out(name, entry, std::nullopt, false);
  protocol::Memories described;
  try {
    described = exporter_.describe({{entry.span.begin}, request.wait_ms});
  } catch (const cuda::Failure&) {
    // After a kernel has faulted no work is left, and host memory is still worth comparing.
    if (entry.on_device) throw;
  }
  if (described.gpu == "timed out") {
    throw Error(
        "the reference's GPU work has not finished. Try again, or use --no-sync to look at its memory as it "
        "is.");
  }
  if (!entry.on_device) return lease_out(name, entry, std::nullopt, false);
  if (!described.memories[0])
    throw Error("the device memory of ref:" + name + " has been freed. Publish it again.");
  return lease_out(name, entry, described.memories[0], false);
}

protocol::Description Publisher::lease_out(const std::string& name, const Entry& entry,
                                           const std::optional<protocol::MemoryInfo>& device_memory,
                                           bool offered) {
  const std::string lease = std::to_string(++leases_made_) + "/";
  leases_[lease] = {name, entry, Clock::now(), offered};
  protocol::Description leased = entry.description.value_or(protocol::Description{});
  leased.lease = lease;
  leased.memory = device_memory.value_or(
      protocol::MemoryInfo{.base = entry.span.begin, .size = entry.span.size(), .routes = {"streamed"}});
  return leased;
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

Publisher::Lease& Publisher::renew(const std::string& lease) {
  const auto found = leases_.find(lease);
  if (found == leases_.end()) throw Error("the reference no longer holds this array. Compare again.");
  found->second.used = Clock::now();
  return found->second;
}

const Publisher::Entry& Publisher::entry_to_read(const std::string& lease, const Gather& source) {
  const Lease& held = renew(lease);
  if (held.revoked) throw Error("the reference let go of this array while it was being read. Compare again.");
  if (!held.entry.span.holds(source.span())) throw Error("the request reaches outside the published array");
  return held.entry;
}

std::unique_lock<std::mutex> Publisher::start_serving() {
  std::unique_lock serving(serving_);
  end_leases([](const Lease& it) { return !it.offered && Clock::now() - it.used > kAbandonedAfter; });
  return serving;
}

wire::Handlers Publisher::make_handlers() {
  using namespace protocol;
  wire::Handlers handlers;
  handlers.on<ListNames>([this](const ListNames&) {
    const auto serving = start_serving();
    return list();
  });
  handlers.on<LookUp>([this](const LookUp& request) {
    const auto serving = start_serving();
    return look_up(request);
  });
  handlers.on<Status>([this](const Status&) {
    const auto serving = start_serving();
    return Resources{cuda::live_counts()};
  });
  handlers.on<Call>([this](const Call& request, const wire::Message& message) {
    if (resolve(request.name, std::nullopt).description)
      throw Error("ref:" + printable(request.name) +
                  " is an array, not a function. Leave out the parentheses.");
    delegate_(message);
    return std::nullopt;
  });
  handlers.on<Read>([this](const Read& request, const wire::Message& message) {
    const auto serving = start_serving();
    const bool on_device = entry_to_read(request.lease, request.gather).on_device;
    return on_device ? exporter_.read(request, message) : Exporter::read_host(request, message);
  });
  handlers.on<Stage>([this](const Stage& request) {
    const auto serving = start_serving();
    entry_to_read(request.lease, request.gather);
    return exporter_.stage(request);
  });
  handlers.on<Unstage>([this](const Unstage& request) {
    const auto serving = start_serving();
    renew(request.lease);
    exporter_.unstage(request.slot);
    return Done{};
  });
  handlers.on<Release>([this](const Release& request) {
    const auto serving = start_serving();
    renew(request.lease);
    end_lease(request.lease);
    return Done{};
  });
  checks_.add_handlers(handlers, [this](const std::string& name) { return publishes(name); });
  return handlers;
}

}  // namespace gpudiff
