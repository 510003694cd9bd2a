#include "peer/lockstep/partner.hpp"

#include <algorithm>
#include <set>
#include <thread>

#include "core/base/progress.hpp"
#include "core/base/text.hpp"
#include "core/wire/rendezvous.hpp"
#include "engine/operand/sources.hpp"
#include "peer/lockstep/parting.hpp"

namespace gpudiff::lockstep {
namespace {

// The other side may sit in a debugger. Patience, or the user, ends the wait.
constexpr std::chrono::hours kNoLimit(24 * 365);

void hand_over(Peer& reference, uint64_t ticket, const std::vector<Outcome>& outcomes,
               const std::string& place, bool watch) {
  try {
    reference.exchange({{"op", "verdict"},
                        {"ticket", ticket},
                        {"place", place},
                        {"watch", watch},
                        {"outcomes", outcomes_json(outcomes)}});
  } catch (const PeerLost&) {
    // After its last check a reference may end before its receipt is out. The next check would tell.
    return;
  }
}

}  // namespace

Partner::Partner(std::string path) : path_(std::move(path)), self_(getpid()) {}

Json Partner::meet(Patience& patience) {
  if (!peer_) {
    while (!wire::is_live(path_)) {
      patience.endure(std::nullopt);
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
    auto socket = std::make_shared<wire::Socket>(wire::Socket::Role::connect, path_, "the reference");
    peer_ = std::make_shared<Peer>(Peer{std::move(socket), "", kNoLimit});
  }
  try {
    return peer_->exchange({{"op", "meet"}, {"process", self_.json()}}).head;
  } catch (const PeerLost&) {
    // The wait may have ended because patience did, which then says so again.
    patience.endure(reference_);
    patience.throw_ended();
  }
}

Outcome Partner::judge(const Checked& ours, const Json& theirs, const CheckOptions& options) {
  if (!ours.fault.empty()) throw Error(ours.fault);
  if (theirs.contains("fault")) throw Error("in the reference, " + theirs["fault"].get<std::string>());
  const DType dtype = parse_dtype(ours.description.dtype.value_or(""));
  Operand expected =
      offered_operand(wire::decode<protocol::Description>(theirs), {"ref:" + ours.name}, peer_);
  if (!options.mixed_dtypes && expected.dtype && expected.dtype != dtype) {
    throw Error("the dtypes differ: the program has " + std::string(name_of(dtype)) + ", the reference " +
                name_of(*expected.dtype) + ". Convert one side, or set Options::mixed_dtypes.");
  }
  const Report report =
      compare(local_operand(ours.description, {ours.name}, ours.on_device, true), expected, options.compare);
  return {ours.name, report_text(report, std::nullopt), report_json(report), report.mismatches};
}

Verdict Partner::check(const std::vector<Checked>& arrays, const CheckOptions& options,
                       const std::string& place, const Say& say) {
  Patience patience("the reference", path_, completed_ + 1, say);
  const ProgressScope waiting([&](std::optional<double> fraction) {
    if (!fraction) patience.endure(reference_);
  });
  const Json offer = meet(patience);
  reference_ = Process(offer.at("process"));
  const Json& theirs = offer.at("arrays");

  Verdict verdict{++completed_, place + " and " + offer.at("place").get<std::string>(), {}};
  std::set<std::string> named;
  for (const Checked& ours : arrays) {
    try {
      if (!named.insert(ours.name).second) throw Error("the program names it twice. Rename one.");
      if (!theirs.contains(ours.name))
        throw Error("only the program names it. Use the same names on both sides.");
      verdict.outcomes.push_back(judge(ours, theirs[ours.name], options));
    } catch (const PeerLost&) {
      throw;
    } catch (const Error& error) {
      verdict.outcomes.push_back(not_compared(ours.name, error.what()));
    }
  }
  for (const auto& item : theirs.items()) {
    if (!named.contains(item.key())) {
      verdict.outcomes.push_back(
          not_compared(item.key(), "only the reference names it. Use the same names on both sides."));
    }
  }
  hand_over(*peer_, offer.at("ticket"), verdict.outcomes, place, false);
  return verdict;
}

std::optional<std::string> Partner::part(const Say& say) const {
  if (!peer_ || !reference_ || reference_->is_stopped()) return std::nullopt;
  return sequel_of(*peer_, self_.json(), say);
}

Json meet_for_watch(const Peer& reference, const std::string& name, pid_t watched,
                    std::optional<uint64_t> held) {
  Json request = {{"op", "meet"}, {"process", Process(watched).json()}, {"name", name}};
  if (held) request["held"] = *held;
  Json reply = Peer{reference.socket, reference.sender, kNoLimit}.exchange(request).head;
  if (reply.contains("ticket")) reply["program"] = request["process"];
  reply["is_in_later_check"] = reply.contains("later");
  return reply;
}

void conclude_for_watch(Peer& reference, uint64_t ticket, const std::vector<Outcome>& outcomes) {
  hand_over(reference, ticket, outcomes, "a watch", true);
}

std::optional<std::string> sequel_of(const Peer& reference, const Json& program, const Say& say) {
  Peer briefly{reference.socket, reference.sender, kSilence};
  return await_sequel("the reference", say, [&]() -> Sequel {
    try {
      const Json reply = briefly.exchange({{"op", "sequel"}, {"process", program}}).head;
      return {optional_at<std::string>(reply, "check"), reply.value("possible", false)};
    } catch (const Error&) {
      return {};  // It has ended, sits in a debugger, or is too old to know the request.
    }
  });
}

}  // namespace gpudiff::lockstep
