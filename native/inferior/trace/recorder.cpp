#include "inferior/trace/recorder.hpp"

#include <pthread.h>

#include <algorithm>
#include <chrono>
#include <thread>

namespace gpudiff::trace {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

constexpr auto kLongestWait = 10s;
constexpr size_t kMostScansAtOnce = kSlots / 8;

uint64_t stream_key(CUstream stream) {
  return stream == CU_STREAM_PER_THREAD ? pthread_self() : reinterpret_cast<uint64_t>(stream);
}

template <class Condition>
bool wait_until(const Device& device, const Condition& is_met) {
  for (const Clock::time_point start = Clock::now(); !is_met();) {
    const Clock::duration waited = Clock::now() - start;
    if (waited > kLongestWait) return false;
    if (waited < 20ms) continue;
    device.check_health();
    std::this_thread::sleep_for(200us);
  }
  return true;
}

bool has_timed_out(const Device& device, Ticket gate) {
  return gate != 0 && device.next_ticket() - gate < kSlots && device.is_done(gate) &&
         device.result(gate).hash == kTimedOut;
}

}  // namespace

Ticket Recorder::order(Buffer& buffer, Device& device, CUstream stream) {
  if (has_timed_out(device, buffer.last_gate)) buffer.is_contested = true;
  if (buffer.stream == stream_key(stream) || buffer.is_contested || device.is_done(buffer.ticket)) return 0;
  return buffer.last_gate = device.gate(buffer.ticket, stream);
}

void Recorder::note_use(Buffer& buffer, CUstream stream, Ticket ticket) {
  buffer.stream = stream_key(stream);
  buffer.ticket = ticket;
}

void Recorder::scan(Work& work, Ticket Work::Touch::*ticket,
                    const std::function<bool(const Work::Touch&)>& is_wanted) {
  ranges_.clear();
  for (Work::Touch& touch : work.touches) {
    if (!work.is_recorded || !is_wanted(touch)) continue;
    touch.*ticket = work.device->next_ticket() + ranges_.size();
    ranges_.push_back(touch.buffer->range());
  }
  if (!ranges_.empty() || ticket == &Work::Touch::after)
    work.device->scan(ranges_, buffers_.address_ranges(), work.stream);
}

void Recorder::begin(Work& work, bool rescans) {
  make_room(*work.device);
  work.first_ticket = work.device->next_ticket();
  for (size_t use = 0; use < work.touches.size(); ++use) {
    Work::Touch& touch = work.touches[use];
    Buffer& buffer = *touch.buffer;
    if (!touch.is_read_only || !buffer.was_only_read) {
      if (const Ticket gate = order(buffer, *work.device, work.stream)) work.gates.push_back(gate);
    }
    buffer.was_only_read = touch.is_read_only;
    if (work.step.kind != EventKind::launch) continue;
    const Typing typing = work.step.function->signature.typing(work.step.declared_dtype(use));
    if (!touch.is_read_only || typing.declared != Lanes::unknown) buffer.typing = typing;
  }
  // The host writes managed memory without a call.
  scan(work, &Work::Touch::before, [&](const Work::Touch& touch) {
    return rescans || !touch.buffer->is_known || touch.buffer->kind == Buffer::Kind::managed;
  });
}

void Recorder::end(Work work) {
  const Ticket first = work.device->next_ticket();
  const bool trusts_const = !work.is_inspected || work.step.kind != EventKind::launch;
  scan(work, &Work::Touch::after,
       [&](const Work::Touch& touch) { return !touch.is_read_only || !trusts_const; });
  work.end_ticket = work.device->next_ticket();
  for (const Work::Touch& touch : work.touches) {
    touch.buffer->is_known = work.is_recorded || (touch.buffer->is_known && touch.is_read_only);
    note_use(*touch.buffer, work.stream, touch.after ? touch.after : first);
  }
  work.last_scan = first;
  queue_.push_back(std::move(work));
}

bool Recorder::is_done(const Work& work) {
  for (Ticket ticket = work.end_ticket; ticket-- > work.last_scan;) {
    if (!work.device->is_done(ticket)) return false;
  }
  return true;
}

void Recorder::resolve(Work& work) {
  const Device& device = *work.device;
  Step& step = work.step;
  for (const Ticket gate : work.gates) {
    if (device.result(gate).hash != kWasOpen)
      step.flags |= device.result(gate).hash == kWaited ? kOrdered : kOverlapped;
  }
  for (size_t index = 0; index < work.touches.size(); ++index) {
    const Work::Touch& touch = work.touches[index];
    Buffer& buffer = *touch.buffer;
    Use& use = step.uses[index];
    if (has_timed_out(device, buffer.last_gate)) buffer.is_contested = true;
    if (buffer.is_contested) step.flags |= kOverlapped;
    use.before = touch.before ? State::of(device.result(touch.before)) : buffer.state;
    use.after = touch.after ? State::of(device.result(touch.after)) : use.before;
    const bool is_explained = use.before.digest == buffer.state.digest || buffer.is_state_owed;
    use.origin = is_explained ? buffer.origin
                              : Event{EventKind::unseen, step.number - (step.kind == EventKind::launch)};
    buffer.is_state_owed = false;
    buffer.state = use.after;
    buffer.origin = use.is_changed() ? static_cast<const Event&>(step) : use.origin;
  }
}

void Recorder::collect() {
  while (!queue_.empty() && !queue_.front().is_inspected && is_done(queue_.front())) {
    Work work = std::move(queue_.front());
    queue_.pop_front();
    is_stuck_ = false;
    if (!work.is_recorded) continue;
    resolve(work);
    on_step_(work.step);
  }
}

bool Recorder::wait() {
  for (collect(); !queue_.empty() && !is_stuck_; collect()) {
    const Work& first = queue_.front();
    is_stuck_ = !wait_until(*first.device, [&] { return is_done(first); });
    if (first.is_inspected) break;
  }
  return !is_stuck_;
}

std::optional<Work> Recorder::wait_for_inspected() {
  if (!wait()) {
    queue_.back().is_inspected = false;
    queue_.back().step.flags |= kOverlapped;
    return std::nullopt;
  }
  Work work = std::move(queue_.back());
  queue_.pop_back();
  resolve(work);
  return work;
}

// A kernel that never ends must not hold up the results behind it until their slots are used again.
void Recorder::make_room(const Device& device) {
  collect();
  const auto is_full = [&] {
    const Work& first = queue_.front();
    return queue_.size() > kSlots / 2 ||
           (first.device == &device && device.next_ticket() - first.first_ticket > kSlots / 2);
  };
  for (; !queue_.empty() && is_full(); collect()) {
    const Work& first = queue_.front();
    if (wait_until(*first.device, [&] { return is_done(first); })) continue;
    for (const Work::Touch& touch : first.touches) touch.buffer->is_contested = true;
    queue_.pop_front();
  }
}

std::optional<std::vector<State>> Recorder::scan_now(Device& device, std::span<const Range> ranges,
                                                     CUstream stream) const {
  std::vector<State> states;
  do {
    const std::span batch =
        ranges.subspan(states.size(), std::min(ranges.size() - states.size(), kMostScansAtOnce));
    for (Ticket ticket = device.scan(batch, buffers_.address_ranges(), stream); ticket < device.next_ticket();
         ++ticket) {
      if (!wait_until(device, [&] { return device.is_done(ticket); })) return std::nullopt;
      if (!batch.empty()) states.push_back(State::of(device.result(ticket)));
    }
  } while (states.size() < ranges.size());
  return states;
}

}  // namespace gpudiff::trace
