// One process's part in a traced run. It writes one file, and the searches that need the program to be
// running put their results there too. Its caller holds a lock.
#pragma once

#include "inferior/trace/inspector.hpp"
#include "inferior/trace/memory.hpp"

namespace gpudiff::trace {

class Session {
 public:
  Session(Settings settings, std::pair<std::string, Descriptor> trace);

  void before(const launches::Launch& launch);
  void after(const launches::Launch& launch);
  void before(const launches::Transfer& transfer);
  void after(const launches::Transfer& transfer);
  void unchecked(const launches::Unchecked& unchecked);
  void allocated(const launches::Allocation& allocation, CUstream stream);
  void freeing(const launches::Allocation& allocation, CUstream stream);
  void sharing(uint64_t address) { buffers_.share(address); }
  void made_physical(CUmemGenericAllocationHandle memory) { memory_.made_physical(memory); }
  void made_surface(CUsurfObject surface) { surfaces_.insert(surface); }
  void block_allocated(const Range& block, CUstream stream);
  void block_freed(uint64_t base) { memory_.block_freed(base); }
  void loaded(const launches::ModuleLoad& load) { catalog_.loaded(load); }
  void unloading(void* handle);
  void context_ending(CUcontext context);

  // These call no driver function, and the last two also work once it has ended.
  void collect() { recorder_.collect(); }
  void count_launch(uint64_t number) { launches_ = number; }
  void show_progress() { writer_.set_progress(launches_); }

  void finish();
  // After an error, ours or the GPU's. The program goes on untraced.
  void give_up(const std::string& reason);
  bool has_ended() const { return has_ended_; }

 private:
  Device& device_of(CUcontext context);
  Work make_work(const Event& event, CUcontext context, CUstream stream);
  bool is_in_range(uint64_t launch) const { return launch >= settings_.from && launch <= settings_.to; }
  bool may_take_surface(const launches::Launch& launch) const;
  void begin(Work& work, CUcontext context, bool in_graph);
  void end(Work work, CUcontext context, const launches::Launch* launch);
  // Nothing more can be learned from the program.
  void cut_short();
  void note(const Json& json) { writer_.write_note(to_text(json)); }

  const Settings settings_;
  TraceWriter writer_;
  Catalog catalog_;
  Buffers buffers_;
  Recorder recorder_;
  MemoryFollower memory_;
  Inspector inspector_;
  std::map<CUcontext, Device> devices_;
  // Between before() and after(). Other threads may launch during a transfer, but not during a launch.
  std::optional<Work> launch_work_;
  std::map<uint64_t, Work> transfer_work_;
  const KernelFacts* facts_ = nullptr;
  std::set<std::string> noted_reasons_;
  std::set<CUsurfObject> surfaces_;
  uint64_t launches_ = 0;
  bool has_ended_ = false;
};

}  // namespace gpudiff::trace
