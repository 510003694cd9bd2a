#include "engine/trace/divergence.hpp"

#include <algorithm>

#include "core/array/number.hpp"
#include "core/base/text.hpp"

namespace gpudiff::trace {
namespace {

// For how many steps a suspect may still be withdrawn.
constexpr uint64_t kStepsOfDoubt = 512;
constexpr size_t kMostSuspects = 8;
constexpr size_t kMostFindings = 32;
constexpr size_t kMostBuffers = 1 << 16;
constexpr const char* kAdded = "only this run has it";

std::vector<BufferPair> differing_outputs(const Step& mine, const Step& good) {
  std::vector<BufferPair> pairs = pair_buffers(mine, good);
  std::erase_if(pairs, [&](const BufferPair& pair) {
    const Use& ours = mine.uses[pair.mine];
    const Use& theirs = good.uses[pair.good];
    return ours.after.digest == theirs.after.digest || !(ours.is_changed() || theirs.is_changed());
  });
  return pairs;
}

std::string scalar_text(const Step& step, const Scalar& scalar) {
  const std::optional<DType> dtype = step.function->signature.parameter(scalar.parameter).dtype;
  if (!dtype) return hex_address(scalar.bits);
  const Number number = load(*dtype, reinterpret_cast<const std::byte*>(&scalar.bits));
  return is_integer(*dtype) ? std::to_string(static_cast<int64_t>(number.whole)) : short_number(number.re, 9);
}

Json differing_scalars(const Step& mine, const Step& good) {
  Json list = Json::array();
  if (mine.kind != EventKind::launch || mine.function->symbol != good.function->symbol) return list;
  for (const Scalar& ours : mine.scalars) {
    const auto theirs = std::ranges::find(good.scalars, ours.parameter, &Scalar::parameter);
    if (theirs == good.scalars.end() || theirs->bits == ours.bits) continue;
    list.push_back({{"argument", ours.parameter},
                    {"value", scalar_text(mine, ours)},
                    {"good", scalar_text(good, *theirs)}});
  }
  return list;
}

// With the two fills masked, the bytes of 0xFF that this run has more are those that nothing wrote.
int64_t unwritten_bytes(const State& mine, const State& good) {
  return static_cast<int32_t>(mine.counts[kFillBytes] - good.counts[kFillBytes]);
}

Json unwritten_inputs(const Step& mine, const Step& good) {
  Json list = Json::array();
  for (const BufferPair& pair : pair_buffers(mine, good)) {
    const int64_t bytes = unwritten_bytes(mine.uses[pair.mine].before, good.uses[pair.good].before);
    if (bytes <= 0) continue;
    const Use& use = mine.uses[pair.mine];
    list.push_back(argument_of(mine, mine.reference_to(pair.mine)));
    list.back().update({{"bytes", bytes},
                        {"size", use.size},
                        {"is_output", use.is_changed()},
                        {"origin", to_json(use.origin)}});
  }
  return list;
}

}  // namespace

DivergenceSettings DivergenceSettings::from_json(const Json& json) {
  return {json.value("kind", "diverged"),       json.value("excused", std::set<std::string>{}),
          json.value("is_same_program", false), json.value("is_control", false),
          json.value("keeps_going", false),     json.value("stops_without_data", false)};
}

DivergenceSearch::DivergenceSearch(const std::string& good_trace, DivergenceSettings settings, Judge* judge)
    : settings_(std::move(settings)),
      judge_(judge),
      good_(good_trace),
      matcher_([this] { return good_.next(); },
               [this](const Step& step) {
                 if (step.kind != EventKind::launch) return;
                 const char* reason =
                     settings_.is_same_program ? "only the other run has it" : "only the good run has it";
                 unmatched_.add(step, reason)["run"] = "good";
               }) {}

void DivergenceSearch::add(const Step& step) {
  if (step.kind == EventKind::read_back) {
    follow_unwritten_bytes(step, nullptr);
    // Before the first step the good run has not been read.
    const bool is_new =
        steps_ > 0 && !step.uses.empty() && !matcher_.has_good_run_seen(step.uses[0].after.digest);
    if (is_new && !settings_.is_same_program && suspects_.empty() && !has_tainted_input(step) &&
        !settings_.is_control) {
      remarks_.add(step, "it copies from a buffer whose contents the good run never had");
    }
    return;
  }
  ++steps_;
  const Matcher::Match match = matcher_.find(step);
  if (match.good) {
    compare(step, match);
  } else {
    if (step.kind == EventKind::launch && suspects_.empty()) unmatched_.add(step, kAdded)["run"] = "test";
    if (has_tainted_input(step) || settings_.is_same_program) taint_results(step);
  }
  for (const Use& use : step.uses) {
    seen_.add(use.before.digest);
    seen_.add(use.after.digest);
  }
}

void DivergenceSearch::compare(const Step& step, const Matcher::Match& match) {
  const Step& good = *match.good;
  const bool is_launch = step.kind == EventKind::launch;
  const Difference difference{step, good, differing_outputs(step, good)};
  if (difference.outputs.empty()) {
    checked_ += is_launch;
    follow_unwritten_bytes(step, &good);
    return accept(match);
  }
  if ((step.flags | good.flags) & kOverlapped || has_tainted_input(step)) {
    if (is_launch) unchecked_.add(step, "its inputs already differed, or were in use on another stream");
    taint_results(step);
    return matcher_.take(match, false);
  }
  const Ruling ruling = judge_ ? judge_->judge(difference) : Ruling{};
  if (ruling.kind == Ruling::Kind::equal || ruling.kind == Ruling::Kind::rounding) {
    checked_ += is_launch;
    if (ruling.kind == Ruling::Kind::rounding) {
      Json& entry = noise_.add(step, "rounding");
      entry["largest_error"] = std::max(entry.value("largest_error", 0.0), ruling.error);
      judge_->adopt_good_results();
      for (const Use& use : good.uses) seen_.add(use.after.digest);
    }
    return accept(match);
  }
  const bool is_host_at_fault =
      settings_.is_same_program && (!is_launch || !differing_scalars(step, good).empty());
  if (ruling.kind == Ruling::Kind::no_data || settings_.is_control || is_host_at_fault ||
      settings_.excused.contains(good.function->symbol)) {
    return excuse(difference, match, ruling);
  }
  matcher_.take(match, false);
  // A copy that differs matters only once a launch makes something of it.
  if (is_launch) suspect(difference, match, ruling);
}

// Copying such bytes is harmless until something is computed from them, so it gets a remark only.
void DivergenceSearch::follow_unwritten_bytes(const Step& step, const Step* good) {
  if (settings_.kind != "uninitialised") return;
  bool spreads = false;
  const auto read = std::ranges::find(step.references, kCopySource, &Reference::parameter);
  if (step.kind != EventKind::launch && !step.scalars.empty() && read != step.references.end()) {
    const Use& source = step.uses[read->use];
    const auto known = unwritten_.find(source.buffer);
    const bool is_untouched =
        source.origin.kind == EventKind::allocation && source.before.counts[kFillBytes] == source.size;
    const uint64_t unwritten = known != unwritten_.end() ? known->second : is_untouched ? source.size : 0;
    spreads = unwritten > 0 && step.scalars[0].bits + unwritten > source.size;
  }
  if (unwritten_.size() > kMostBuffers) unwritten_.clear();
  for (const BufferPair& pair : good ? pair_buffers(step, *good) : std::vector<BufferPair>()) {
    const Use& ours = step.uses[pair.mine];
    const Use& theirs = good->uses[pair.good];
    const int64_t bytes = unwritten_[ours.buffer] =
        std::max<int64_t>(0, unwritten_bytes(ours.after, theirs.after));
    spreads = spreads || bytes > std::max<int64_t>(0, unwritten_bytes(ours.before, theirs.before));
  }
  if (spreads) remarks_.add(step, "it copies memory that nothing wrote");
}

void DivergenceSearch::accept(const Matcher::Match& match) {
  matcher_.take(match, true);
  std::erase_if(suspects_, [&](const Suspect& suspect) {
    if (suspect.place == match.place) unmatched_.add(suspect.event, kAdded)["run"] = "test";
    return suspect.place == match.place;
  });
}

void DivergenceSearch::excuse(const Difference& difference, const Matcher::Match& match,
                              const Ruling& ruling) {
  const Step& step = difference.mine;
  const bool has_data = judge_ && ruling.kind != Ruling::Kind::no_data;
  matcher_.take(match, has_data);
  has_data ? judge_->adopt_good_results() : taint_results(step);
  if (ruling.kind != Ruling::Kind::no_data) {
    varying_.add(step, "its result varies from run to run, with nothing at fault");
  } else if (suspects_.empty()) {
    missing_.insert(difference.good.function->symbol);
    unchecked_.add(step, "its result differs, and the good run's was not kept, so that may be rounding");
  }
}

void DivergenceSearch::suspect(const Difference& difference, const Matcher::Match& match,
                               const Ruling& ruling) {
  const Step& mine = difference.mine;
  const Step& good = difference.good;
  ++checked_;
  const Json inputs = differing_inputs(mine, good);
  const bool is_repeated = std::ranges::any_of(suspects_, [&](const Suspect& suspect) {
    return suspect.has_same_inputs && suspect.event.function == mine.function;
  });
  const bool counts_alone = settings_.keeps_going && inputs.empty();
  if (counts_alone ? !is_repeated && suspects_.size() < kMostFindings : suspects_.size() < kMostSuspects) {
    Json finding = make_finding(settings_.kind, mine,
                                ruling.reference.value_or(mine.reference_to(difference.outputs[0].mine)));
    finding.update(
        {{"good_launch", to_json(good)}, {"inputs", inputs}, {"scalars", differing_scalars(mine, good)}});
    if (settings_.kind == "uninitialised") finding["unwritten"] = unwritten_inputs(mine, good);
    if (judge_ && (counts_alone || suspects_.size() < 2)) finding.update(judge_->keep_evidence(difference));
    ++suspected_;
    suspects_.push_back({mine, match.place, steps_, inputs.empty(), std::move(finding)});
  }
  if (counts_alone && judge_ && mine.function->name == good.function->name) {
    judge_->adopt_good_results();
    for (const Use& use : good.uses) seen_.add(use.after.digest);
  }
}

Json DivergenceSearch::differing_inputs(const Step& mine, const Step& good) const {
  Json list = Json::array();
  for (const BufferPair& pair : pair_buffers(mine, good)) {
    const Use& ours = mine.uses[pair.mine];
    const Use& theirs = good.uses[pair.good];
    if (ours.before.digest == theirs.before.digest) continue;
    const Reference& reference = mine.reference_to(pair.mine);
    // Contents that both runs have had. Inside a struct that is likely a stale pointer in its padding.
    const bool is_other_buffer =
        matcher_.has_good_run_seen(ours.before.digest) && seen_.contains(theirs.before.digest);
    if (is_other_buffer && reference.in_struct) continue;
    list.push_back(argument_of(mine, reference));
    list.back().update({{"origin", to_json(ours.origin)}, {"good_origin", to_json(theirs.origin)}});
  }
  return list;
}

bool DivergenceSearch::has_tainted_input(const Step& step) {
  bool is_tainted = false;
  for (const Use& use : step.uses) {
    if (use.before.digest == 0 || !tainted_.contains(use.before.digest)) continue;
    tainted_.add(use.before.digest);
    is_tainted = true;
  }
  return is_tainted;
}

void DivergenceSearch::taint_results(const Step& step) {
  for (const Use& use : step.uses) {
    if (use.is_changed() && !matcher_.has_good_run_seen(use.after.digest)) tainted_.add(use.after.digest);
  }
}

bool DivergenceSearch::is_decided() const {
  if (settings_.stops_without_data && !missing_.empty()) return true;
  return !settings_.keeps_going && !suspects_.empty() && steps_ > suspects_[0].steps_before + kStepsOfDoubt;
}

void DivergenceSearch::finish() {
  if (suspects_.empty() && !is_decided()) matcher_.finish();
}

Json DivergenceSearch::results() const {
  Json results = {{"checked", checked_}, {"missing", missing_}};
  for (const char* key : {"findings", "noise", "unmatched", "unchecked", "varying", "remarks"})
    results[key] = Json::array();
  for (const Suspect& suspect : suspects_) {
    const bool is_first = results["findings"].empty();
    if (is_first || (settings_.keeps_going && suspect.has_same_inputs))
      results["findings"].push_back(suspect.finding);
  }
  noise_.append_to(results["noise"]);
  unmatched_.append_to(results["unmatched"]);
  unchecked_.append_to(results["unchecked"]);
  varying_.append_to(results["varying"]);
  remarks_.append_to(results["remarks"]);
  return results;
}

}  // namespace gpudiff::trace
