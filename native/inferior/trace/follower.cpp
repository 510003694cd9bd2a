#include "inferior/trace/follower.hpp"

#include <algorithm>

namespace gpudiff::trace {

Follower::Follower(const std::string& good, const Settings& settings, EvidenceFolder& evidence,
                   Repeater& repeater)
    : settings_(settings),
      evidence_(evidence),
      repeater_(repeater),
      store_(good + ".data"),
      search_(good + ".trace", settings.divergence, this) {}

void Follower::follow(const Inspection& inspection, Snapshot& spare) {
  inspection_ = &inspection;
  spare_ = &spare;
  search_.add(inspection.step());
  inspection_ = nullptr;
  outputs_.clear();
}

void Follower::follow_uninspected(Step step) {
  step.flags |= kOverlapped;
  search_.add(step);
}

Ruling Follower::judge(const Difference& difference) {
  const OutputOptions options{settings_.rule, settings_.masks_fill,
                              [&](DType dtype) { return inspection_->input_scale(dtype); }};
  Ruling worst{Ruling::Kind::equal, 0, std::nullopt};
  for (const BufferPair& pair : difference.outputs) {
    const Use& theirs = difference.good.uses[pair.good];
    const auto good_after = store_.load(theirs.after.digest, theirs.size);
    if (!good_after) return {Ruling::Kind::no_data, 0, std::nullopt};
    std::vector<std::byte> good_before;
    std::vector<std::byte> before;
    if (theirs.before.digest != difference.mine.uses[pair.mine].before.digest) {
      good_before = store_.load(theirs.before.digest, theirs.size).value_or(good_before);
      before = inspection_->before.read(inspection_->work, pair.mine);
    }
    JudgedOutput& output = outputs_.emplace_back(JudgedOutput{pair.mine, inspection_->read(pair.mine), {}});
    output.comparison = compare_output({difference.mine, pair.mine, output.actual, before},
                                       {difference.good, pair.good, *good_after, good_before}, options);
    const Ruling& ruling = output.comparison.ruling;
    if (ruling.kind > worst.kind ||
        (ruling.kind == Ruling::Kind::rounding && ruling.kind == worst.kind && ruling.error > worst.error))
      worst = ruling;
  }
  return worst;
}

void Follower::adopt_good_results() {
  for (const JudgedOutput& output : outputs_) {
    if (output.comparison.ruling.kind != Ruling::Kind::equal)
      inspection_->replace(output.use, output.comparison.expected);
  }
}

// By the parameter, and the offset of the pointer within it.
Json Follower::save_good_arguments(const Step& good) {
  Json files = Json::object();
  std::map<uint32_t, std::string> paths;
  for (const Reference& reference : good.references) {
    const Use& use = good.uses[reference.use];
    if (reference.parameter >= kFirstVariable) continue;
    if (!paths.contains(reference.use)) {
      const auto bytes = store_.load(use.after.digest, use.size);
      if (!bytes) continue;
      paths[reference.use] = evidence_.save(*bytes);
    }
    files[std::to_string(reference.parameter) + "+" + std::to_string(reference.offset)] = {
        {"path", paths[reference.use]}, {"start", reference.position}};
  }
  return files;
}

// If it gives the good run's result once only its shared memory is as it was there. Null if that cannot be
// tried.
Json Follower::depends_on_shared_memory(const Difference& difference) {
  if (!uses_shared_memory(*inspection_->launch, *inspection_->facts)) return false;
  const auto states = repeater_.try_shared_fill(*inspection_, *spare_, 0);
  if (!states) return nullptr;
  return std::ranges::all_of(difference.outputs, [&](const BufferPair& pair) {
    return (*states)[pair.mine].digest == difference.good.uses[pair.good].after.digest;
  });
}

Json Follower::keep_evidence(const Difference& difference) {
  const auto guilty = std::ranges::find(outputs_, Ruling::Kind::differs, [](const JudgedOutput& output) {
    return output.comparison.ruling.kind;
  });
  Json kept = {{"evidence", evidence_.save(guilty->actual, guilty->comparison)}};
  if (settings_.masks_fill) kept["shared"] = depends_on_shared_memory(difference);
  if (settings_.keeps_good_arguments) kept["good_arguments"] = save_good_arguments(difference.good);
  return kept;
}

}  // namespace gpudiff::trace
