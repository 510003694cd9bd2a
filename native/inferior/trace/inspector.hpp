// The searches that need a step's data while the program runs, and what they find.
#pragma once

#include "inferior/trace/follower.hpp"

namespace gpudiff::trace {

class Inspector {
 public:
  Inspector(const Settings& settings, const std::string& process, TraceWriter& writer, Buffers& buffers,
            Recorder& recorder);

  bool wants(const Step& step) const;
  // Whether the states before an inspected step are scanned anew, which shows writes that were not followed.
  bool rescans() const { return follower_ || settings_.data || !nan_launches_.empty(); }
  // Around the program's own call, with nothing else running.
  void prepare(const Work& work, CUcontext context);
  void inspect(Work& work, CUcontext context, const launches::Launch* launch, const KernelFacts* facts);
  // For a step that finished while the program ran on.
  void pass(const Step& step);

  void release_if_scarce(CUcontext context);
  void forget(CUcontext context) { rooms_.erase(context); }

  bool is_decided() const;
  // Writes the results so far to the trace. A later note replaces an earlier one.
  void write_results(bool is_final);

 private:
  struct Room {
    Snapshot before;
    Snapshot spare;
  };

  bool keeps_data(const Step& step) const;
  bool repeats(const Step& step) const;
  void keep_data(const Inspection& inspection, bool has_varied);
  void confirm_nans(const Inspection& inspection);

  const Settings& settings_;
  TraceWriter& writer_;
  Recorder& recorder_;
  EvidenceFolder evidence_;
  Repeater repeater_;
  std::unique_ptr<Follower> follower_;
  std::optional<StoreWriter> store_;
  std::set<const Function*> varying_;
  std::set<uint64_t> nan_launches_;
  bool has_confirmed_all_ = false;
  std::map<CUcontext, Room> rooms_;
  uint64_t inspected_ = 0;
  uint64_t written_inspected_ = 0;
  size_t written_revision_ = 0;
};

}  // namespace gpudiff::trace
