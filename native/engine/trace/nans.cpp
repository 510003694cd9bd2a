#include "engine/trace/nans.hpp"

#include <algorithm>

namespace gpudiff::trace {
namespace {

constexpr size_t kMostFindings = 32;

bool rises(const Use& use, Count count) {
  return use.is_changed() && use.after.counts[count] > use.before.counts[count];
}

// The largest int32 has the bits of the GPU's NaN. Among no other numbers, only the kernel tells which it is.
bool works_on_floats(const Step& step) {
  const Signature& signature = step.function->signature;
  if (signature.mentions_floats || signature.mentions_integers) return signature.mentions_floats;
  return std::ranges::any_of(step.uses, [](const Use& use) {
    return use.before.counts[kFloatChunks] > 0 || use.after.counts[kFloatChunks] > 0;
  });
}

}  // namespace

void NanSearch::add(const Step& step) {
  bool is_reported = false;
  if (step.kind == EventKind::launch && !(step.flags & kOverlapped)) {
    for (size_t use = 0; use < step.uses.size() && !is_reported; ++use) is_reported = judge(step, use);
  }
  follow(step, kNans, nans_, is_reported);
  follow(step, kPlusInfs, plus_infs_, false);
  follow(step, kMinusInfs, minus_infs_, false);
}

bool NanSearch::judge(const Step& step, size_t index) {
  const Use& use = step.uses[index];
  if (!rises(use, kNans) && !rises(use, kComputedNans)) return false;
  bool had_nans = false;
  for (const Use& input : step.uses) {
    if (input.before.counts[kNans] == 0) continue;
    const auto source = nans_.find(input.buffer);
    if (source != nans_.end() && source->second.is_reported) return false;
    had_nans = had_nans || input.before.sure_nans() > 0 || input.before.counts[kComputedNans] == 0;
  }
  if (use.after.sure_nans() == 0 && !works_on_floats(step)) {
    if (!step.function->signature.mentions_integers) {
      unchecked_.add(step,
                     "it writes the bits of a NaN into memory of unknown type, where they may be an integer");
    }
    return false;
  }
  // NaN that the program put there, as padding or as a marker, may be copied about. It may not be computed
  // with.
  if (had_nans && !rises(use, kComputedNans)) {
    unchecked_.add(step, "it passes on NaN that its inputs already held");
    return false;
  }
  if (findings_.size() < kMostFindings && reported_.insert(step.function).second) {
    Json finding = make_finding("nonfinite", step, step.reference_to(index));
    finding["digest"] = use.after.digest;
    finding["nan"] = had_nans ? source_among_inputs(step, kNans, nans_) : Json();
    finding["inf"] = source_among_inputs(step, kPlusInfs, plus_infs_);
    if (finding["inf"].is_null()) finding["inf"] = source_among_inputs(step, kMinusInfs, minus_infs_);
    findings_.push_back(std::move(finding));
  }
  return true;
}

// A step that is given such values passes on their source. Any other that writes some is their source.
void NanSearch::follow(const Step& step, Count count, Sources& sources, bool is_reported) {
  std::optional<Source> inherited;
  for (const Use& use : step.uses) {
    if (use.before.counts[count] == 0) continue;
    const Source& source = sources.try_emplace(use.buffer, Source{use.origin}).first->second;
    if (!inherited || source.is_reported) inherited = source;
  }
  for (const Use& use : step.uses) {
    if (use.after.counts[count] == 0) {
      if (!sources.empty()) sources.erase(use.buffer);
    } else if (use.is_changed() && (is_reported || rises(use, count))) {
      sources[use.buffer] = inherited && !is_reported ? *inherited : Source{step, is_reported};
    }
  }
}

Json NanSearch::source_among_inputs(const Step& step, Count count, const Sources& sources) const {
  for (size_t index = 0; index < step.uses.size(); ++index) {
    const Use& use = step.uses[index];
    if (use.before.counts[count] == 0) continue;
    const auto source = sources.find(use.buffer);
    const char* const value = count == kNans ? "NaN" : count == kPlusInfs ? "+Inf" : "-Inf";
    return input_holding(step, index, value, source == sources.end() ? use.origin : source->second.event);
  }
  return nullptr;
}

Json NanSearch::results() const {
  Json results = {{"findings", findings_}, {"unchecked", Json::array()}};
  unchecked_.append_to(results["unchecked"]);
  return results;
}

}  // namespace gpudiff::trace
