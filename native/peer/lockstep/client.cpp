#include "peer/lockstep/client.hpp"

#include <set>
#include <thread>

#include "core/base/progress.hpp"
#include "core/base/text.hpp"
#include "core/wire/rendezvous.hpp"
#include "engine/operand/sources.hpp"
#include "peer/lockstep/early_exit.hpp"

namespace gpudiff::lockstep {
namespace {

// The other side may sit in a debugger. A WaitTimer, or the user, ends the wait.
constexpr std::chrono::hours kNoLimit(24 * 365);

}  // namespace

ProgramClient::ProgramClient(std::string path) : path_(std::move(path)), self_(ProcessId::of(getpid())) {}

Offer ProgramClient::join(WaitTimer& timer) {
  if (!peer_) {
    while (!wire::is_live(path_)) {
      timer.poll(std::nullopt);
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
    auto socket = std::make_shared<wire::Socket>(wire::Socket::Role::connect, path_, "the reference");
    peer_ = std::make_shared<Peer>(Peer{std::move(socket), "", kNoLimit});
  }
  try {
    return peer_->ask(Join{self_});
  } catch (const PeerLost&) {
    // If it was the timer that ended the wait, it gives its reason again.
    timer.poll(reference_);
    timer.throw_ended();
  }
}

Outcome ProgramClient::compare_array(const CheckedArray& ours, const OfferedArray& theirs,
                                     const CheckOptions& options) {
  if (!ours.fault.empty()) throw Error(ours.fault);
  if (!theirs.fault.empty()) throw Error("in the reference, " + theirs.fault);
  const DType dtype = parse_dtype(ours.description.dtype.value_or(""));
  Operand expected = offered_operand(theirs.description, {"ref:" + ours.name}, peer_);
  if (!options.mixed_dtypes && expected.dtype && expected.dtype != dtype) {
    throw Error("the dtypes differ: the program has " + std::string(name_of(dtype)) + ", the reference " +
                name_of(*expected.dtype) + ". Convert one side, or set Options::mixed_dtypes.");
  }
  const Report report =
      compare(local_operand(ours.description, {ours.name}, ours.on_device, true), expected, options.compare);
  return {ours.name, report_text(report, std::nullopt), Json::parse(report_json(report)), report.mismatches};
}

Verdict ProgramClient::check(const std::vector<CheckedArray>& arrays, const CheckOptions& options,
                             const std::string& place, const Notify& notify) {
  WaitTimer timer("the reference", path_, completed_ + 1, notify);
  const ProgressScope waiting([&](std::optional<double> fraction) {
    if (!fraction) timer.poll(reference_);
  });
  const Offer offer = join(timer);
  reference_ = offer.reference;

  Finish request{offer.ticket, place, false, {}};
  std::set<std::string> named;
  for (const CheckedArray& ours : arrays) {
    try {
      if (!named.insert(ours.name).second) throw Error("the program names it twice. Rename one.");
      const OfferedArray* theirs = find_array(offer.arrays, ours.name);
      if (!theirs) throw Error("only the program names it. Use the same names on both sides.");
      CheckOptions own = options;
      if (options.compare.truth_factor) {
        const std::string name = ours.name + "_truth";
        const OfferedArray* truth = find_array(offer.arrays, name);
        if (!truth) throw Error("Options::truth_factor needs " + name + " in the reference's check.");
        named.insert(name);
        if (!truth->fault.empty()) throw Error("in the reference, " + truth->fault);
        own.compare.truth = offered_operand(truth->description, {"ref:" + name}, peer_);
      }
      request.outcomes.push_back(compare_array(ours, *theirs, own));
    } catch (const PeerLost&) {
      throw;
    } catch (const Error& error) {
      request.outcomes.push_back(not_compared(ours.name, error.what()));
    }
  }
  for (const OfferedArray& theirs : offer.arrays) {
    if (!named.contains(theirs.name)) {
      request.outcomes.push_back(
          not_compared(theirs.name, "only the reference names it. Use the same names on both sides."));
    }
  }
  ++completed_;
  finish_check(*peer_, request);
  return {completed_, place + " and " + offer.place, std::move(request.outcomes)};
}

std::optional<std::string> ProgramClient::find_next_check(const Notify& notify) const {
  if (!peer_ || !reference_ || reference_->is_stopped()) return std::nullopt;
  return lockstep::find_next_check(*peer_, self_, notify);
}

JoinedCheck join_check(const Peer& reference, const Join& request) {
  const Offer offer = Peer{reference.socket, reference.sender, kNoLimit}.ask(request);
  const auto ticket = offer.state == JoinState::joined ? std::optional(offer.ticket) : std::nullopt;
  return {offer.state, ticket, offer.number, offer.place, request.program};
}

void finish_check(Peer& reference, const Finish& request) {
  try {
    reference.ask(request);
  } catch (const PeerLost&) {
    // After its last check a reference may end before its reply is out. The next check would tell.
    return;
  }
}

std::optional<std::string> find_next_check(const Peer& reference, const ProcessId& program,
                                           const Notify& notify) {
  Peer briefly{reference.socket, reference.sender, kNoticeAfter};
  return await_next_check("the reference", notify, [&]() -> Next {
    try {
      return briefly.ask(AskForNext{program});
    } catch (const Error&) {
      return {};  // It has ended, or sits in a debugger.
    }
  });
}

}  // namespace gpudiff::lockstep
