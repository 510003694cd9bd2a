#include "inferior/trace/inspector.hpp"

#include <algorithm>
#include <filesystem>

#include "engine/trace/new_nans.hpp"

namespace gpudiff::trace {
namespace {

// Only a run that scans the inputs anew can see it. Null if there is none.
Json input_with_unfollowed_nans(const Step& step) {
  for (size_t index = 0; index < step.uses.size(); ++index) {
    const Use& use = step.uses[index];
    if (use.before.sure_nans() > 0 && use.origin.kind == EventKind::unseen)
      return input_holding(step, index, "NaN", use.origin);
  }
  return nullptr;
}

}  // namespace

Inspector::Inspector(const Settings& settings, const std::string& process, TraceWriter& writer,
                     Buffers& buffers, Recorder& recorder)
    : settings_(settings),
      writer_(writer),
      recorder_(recorder),
      evidence_(settings.folder + "/" + process),
      repeater_(settings, buffers, evidence_) {
  const std::string good = settings.good_folder + "/" + process;
  if (!settings.good_folder.empty() && std::filesystem::exists(good + ".trace"))
    follower_ = std::make_unique<Follower>(good, settings, evidence_, repeater_);
  if (settings.data) store_.emplace(settings.folder + "/" + process + ".data");
  if (settings.nan_launches.contains(process)) nan_launches_ = settings.nan_launches.at(process);
}

bool Inspector::keeps_data(const Step& step) const {
  return store_ && step.number >= settings_.data->from && store_->size() <= settings_.data->most_bytes;
}

bool Inspector::repeats(const Step& step) const {
  if (step.kind != EventKind::launch || (store_ && !keeps_data(step))) return false;
  return settings_.repeats || settings_.repeated_symbols.contains(step.function->symbol);
}

bool Inspector::wants(const Step& step) const {
  if (step.number >= settings_.stop_launch) return false;
  return follower_ || keeps_data(step) || repeats(step) ||
         (step.kind == EventKind::launch && nan_launches_.contains(step.number));
}

void Inspector::prepare(const Work& work, CUcontext context) {
  if (repeats(work.step)) repeater_.prepare(work, recorder_);
  rooms_[context].before.take(work, std::vector<bool>(work.touches.size(), true));
}

void Inspector::inspect(Work& work, CUcontext context, const launches::Launch* launch,
                        const KernelFacts* facts) {
  Room& room = rooms_[context];
  const Inspection inspection{work, launch, facts, room.before, recorder_};
  const bool has_varied = repeats(work.step) && repeater_.check(inspection, room.spare);
  if (store_) keep_data(inspection, has_varied);
  if (launch && nan_launches_.contains(launch->number)) confirm_nans(inspection);
  if (follower_) follower_->follow(inspection, room.spare);
  room.before.clear();
  ++inspected_;
  write_results(false);
}

void Inspector::pass(const Step& step) {
  if (repeats(step)) repeater_.skip(step, "it ran for long, or beside other work that did not finish");
  if (follower_) follower_->follow_uninspected(step);
}

void Inspector::keep_data(const Inspection& inspection, bool has_varied) {
  const Step& step = inspection.step();
  const DataSettings& data = settings_.data.value();
  if (has_varied) varying_.insert(step.function);
  const bool is_wanted =
      data.keeps_all || data.symbols.contains(step.function->symbol) || varying_.contains(step.function);
  if (!is_wanted || step.kind == EventKind::read_back) return;
  // What a noisy kernel only reads is not needed, and is often the larger part.
  const bool keeps_inputs = data.keeps_all || data.symbols.contains(step.function->symbol);
  for (size_t index = 0; index < step.uses.size(); ++index) {
    const Use& use = step.uses[index];
    if (!store_->has(use.after.digest) && (keeps_inputs || use.is_changed()))
      store_->add(use.after.digest, inspection.read(index));
    if (!store_->has(use.before.digest) && keeps_inputs && inspection.before.has(index)) {
      store_->add(use.before.digest, inspection.before.read(inspection.work, index));
    }
  }
}

void Inspector::confirm_nans(const Inspection& inspection) {
  const Step& step = inspection.step();
  Json note = {{"launch", step.number}, {"symbol", step.function->symbol}, {"digests", Json::array()}};
  note["input"] = input_with_unfollowed_nans(step);
  for (size_t use = 0; use < step.uses.size(); ++use) {
    note["digests"].push_back(step.uses[use].after.digest);
    if (note.contains("evidence") || !step.uses[use].is_changed() || step.uses[use].after.counts[kNans] == 0)
      continue;
    const std::vector<std::byte> after = inspection.read(use);
    const OutputComparison found =
        find_new_nans({step, use, after, inspection.before.read(inspection.work, use)});
    if (found.ruling.kind != Ruling::Kind::differs) continue;
    note.update(argument_of(step, found.ruling.reference.value()));
    note["evidence"] = evidence_.save(after, found);
  }
  writer_.write_note(to_text({{"nan", note}}));
  has_confirmed_all_ =
      step.number == *nan_launches_.rbegin() || (note.contains("evidence") && !settings_.keeps_going);
}

void Inspector::release_if_scarce(CUcontext context) {
  const auto room = rooms_.find(context);
  if (room == rooms_.end()) return;
  room->second.before.release_if_scarce();
  room->second.spare.release_if_scarce();
}

bool Inspector::is_decided() const {
  if (follower_) return follower_->search().is_decided();
  if (store_) return false;
  return has_confirmed_all_ || (repeater_.has_findings() && !settings_.keeps_going);
}

void Inspector::write_results(bool is_final) {
  const size_t revision = repeater_.revision() + (follower_ ? follower_->search().revision() : 0);
  // Now and then too, since a process may end without a word, as those of multiprocessing do.
  const bool is_due = inspected_ > written_inspected_ + written_inspected_ / 16;
  if (!is_final && !is_due && revision == written_revision_) return;
  written_inspected_ = inspected_;
  written_revision_ = revision;
  Json note = {{"repeats", repeater_.results()}};
  if (follower_ && is_final) follower_->search().finish();
  if (follower_) note["divergence"] = follower_->search().results();
  writer_.write_note(to_text(note));
}

}  // namespace gpudiff::trace
