// Brings the debugger to chosen launches: for gpu-break, and for the hits of gpu-watch --after.
#pragma once

#include <unordered_map>

#include "inferior/launches/inputs.hpp"
#include "inferior/launches/observer.hpp"

namespace gpudiff::launches {

// Settings: "when" is "before", "inside" or "after". "kernel", "call" and "launch" each narrow the launches
// down unless they are null. "saves_inputs" keeps the memory for before:.
class StopObserver : public Observer {
 public:
  explicit StopObserver(const nlohmann::ordered_json& settings);

  void before(Launch& launch) override;
  void after(const Launch& launch) override;
  void unchecked(const Unchecked& work) override;
  void context_ending(CUcontext context) override { inputs_.context_ending(context); }
  void finish() override;

 protected:
  // The launch is queued.
  virtual void stop_after(const Launch& launch);
  // `outcome` is that of waiting for the launch's stream. Gives the debugger's reply.
  nlohmann::ordered_json stop(const Launch& launch, const char* when, CUresult outcome) const;

  SavedInputs& inputs() { return inputs_; }

 private:
  enum class When { before, inside, after };

  bool is_chosen(const Kernel& kernel, uint64_t number, uint64_t call);
  void release_inputs(CUresult outcome);
  // Sends a message that is not a stop.
  void remark(const nlohmann::ordered_json& message) const;

  When when_;
  std::optional<std::string> pattern_;
  std::optional<uint64_t> call_;
  std::optional<uint64_t> launch_;
  bool saves_inputs_;
  uint64_t armed_during_;  // The launch before which the user had already stopped, or 0.
  bool was_hit_ = false;
  std::unordered_map<const Kernel*, bool> matching_;
  SavedInputs inputs_;
};

}  // namespace gpudiff::launches
