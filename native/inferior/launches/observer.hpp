// Code that runs around the program's launches: stops, watches, traces and blame.
//
// An observer is armed by a JSON object with its "kind", an "id" and whatever else it needs. The debugger
// writes a list of those into the program's memory. Without a debugger, GPUDIFF_OBSERVERS holds the list, and
// LD_PRELOAD the preloaded library; child processes inherit both, and each makes its own observers.
// Observers are made at the first event, when a context may exist. With the key "before_contexts" in
// GPUDIFF_OBSERVERS, they are made as cuInit returns.
//
// Observers are called on the program's thread, with its context current and no lock of the driver held. One
// lock is held around every call, and from before(Launch) to after(Launch). It is not held during a transfer
// or a load, which may block. Driver calls through driver.hpp or core/cuda are not seen by any observer, and
// do not disturb a capture, except that waiting for a whole context ruins one: wait for a stream.
#pragma once

#include <memory>
#include <nlohmann/json_fwd.hpp>

#include "inferior/launches/events.hpp"

namespace gpudiff::launches {

class Observer {
 public:
  virtual ~Observer() = default;

  // after() follows each before(), also when the driver refused the call. The work is then queued, not done.
  virtual void before(Launch& /*launch*/) {}
  virtual void after(const Launch& /*launch*/) {}
  virtual void before(const Transfer& /*transfer*/) {}
  virtual void after(const Transfer& /*transfer*/) {}
  virtual void before(ModuleLoad& /*load*/) {}
  virtual void after(const ModuleLoad& /*load*/) {}
  virtual void unloading(void* /*module_or_library*/) {}

  // The memory is usable: in the order of `stream`, or at once if that is null. Virtual memory is announced
  // when it is given access. Memory that is allocated during a capture belongs to the graph, and is not.
  virtual void allocated(const Allocation& /*allocation*/, CUstream /*stream*/) {}
  virtual void freeing(const Allocation& /*allocation*/, CUstream /*stream*/) {}
  // From now on, another process or a device may write the allocation at that address, or with 0 any mapping.
  virtual void sharing(uint64_t /*address*/) {}
  virtual void made_physical(CUmemGenericAllocationHandle /*gpu_memory*/) {}
  virtual void made_surface(CUsurfObject /*surface*/) {}

  // That work has just been queued.
  virtual void unchecked(const Unchecked& /*work*/) {}

  // The last chance to use the context, which is current. Its allocations go without freeing().
  virtual void context_ending(CUcontext /*context*/) {}
  // It was disarmed, or the program is exiting. No context need be current. Nothing is called afterwards, and
  // at exit the observer is not destroyed.
  virtual void finish() {}
  // One of its functions threw, and it is disarmed. The debugger is told too, or else standard error.
  virtual void failed(const std::string& /*message*/) {}

  // Pauses the program until the debugger has handled `message`, which it may do by stopping for the user.
  // Gives its reply, or null if there is none or no debugger. What is armed or disarmed meanwhile applies
  // from the next event on, except that what is armed before a launch sees that launch too.
  nlohmann::ordered_json tell_debugger(const nlohmann::ordered_json& message) const;

  // Disarms it, once the present event has been through all observers.
  void retire() { is_retired = true; }

  bool is_retired = false;
  // From its settings, and set after construction.
  int64_t id = 0;
  int breakpoint = 0;  // Which of the debugger's breakpoints its messages go to.
};

using MakeObserver = std::unique_ptr<Observer> (*)(const nlohmann::ordered_json& settings);

// At namespace scope, in the observer's own file: const Registration registration("trace", make_tracer);
// An observer is made at the program's first event after arming, which may be before any context exists.
struct Registration {
  Registration(const char* kind, MakeObserver make);
};

// These are for observers, which hold the lock.
std::optional<Allocation> allocation_at(uint64_t address);
std::vector<Allocation> live_allocations();
uint64_t launch_count();
uint64_t transfer_count();
bool is_any_capture_open();

// Whether the user's KERNEL means this one: its name, with or without namespaces, its symbol, or a glob.
bool matches(const std::string& pattern, const Kernel& kernel);

// "number", "kernel", "call", "grid", "block" and "source", which is the Python line or null: a C++ line
// takes debug information, so it is looked up outside the program.
nlohmann::ordered_json to_json(const Launch& launch);

struct CodeAddress {
  std::string file;  // The executable or library. Empty for generated code.
  uint64_t address;  // As that file's own symbols count, which is what addr2line takes.
};
// Each is the last byte of a call instruction, innermost first.
std::vector<CodeAddress> locate(const CallSite& site);

}  // namespace gpudiff::launches
