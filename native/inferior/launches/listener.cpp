// The entry to this library. The preloaded library opens it privately when the program first uses CUDA, and
// then passes on what its hooks see. It starts no thread, and nothing of it is ever destroyed.
#include <unistd.h>

#include <cstdio>

#include "core/base/thread_state.hpp"
#include "inferior/launches/allocations.hpp"
#include "inferior/launches/arming.hpp"
#include "inferior/launches/dispatch.hpp"
#include "inferior/launches/driver.hpp"
#include "inferior/launches/graphs.hpp"
#include "inferior/launches/log.hpp"

namespace gpudiff::launches {
namespace {

using preload::FunctionRef;
using preload::RealCall;

// A graph that cannot be read is forgotten, and then runs whole. The program's call stands.
template <class Update>
void update_plan(CUgraphExec graph, const Update& update) {
  try {
    update();
  } catch (const std::exception&) {
    set_plan(graph, nullptr);
  }
}

template <class Edit>
void edit_plan(CUgraphExec graph, const Edit& edit) {
  if (const std::shared_ptr<Plan> plan = plan_of(graph)) update_plan(graph, [&] { edit(*plan); });
}

class Listener final : public preload::Listener {
  CUresult launch(const preload::LaunchCall& call, RealCall real) override {
    if (is_unseen() || is_capturing(call.config.hStream)) return real();
    return dispatch(call, {current_site(call.function), false}, real);
  }

  CUresult transfer(const preload::TransferCall& call, RealCall real) override {
    if (is_unseen() || is_capturing(call.stream)) return real();
    return dispatch(call, {may_be_armed() ? current_site(call.function) : nullptr, false}, real);
  }

  CUresult load(const preload::LoadCall& call, FunctionRef<CUresult, const void*> real) override {
    if (is_unseen() || !may_be_armed()) return real(call.image);
    ModuleLoad load{call.image, call.path, call.is_library};
    uint64_t observers = 0;
    {
      const EventScope scope;
      observers = observers_made();
      scope.notify([&](Observer& observer) { observer.before(load); });
    }
    load.result = real(load.image);
    if (load.result == CUDA_SUCCESS) load.handle = *call.handle;
    EventScope().notify([&](Observer& observer) {
      if (was_made_by(observer, observers)) observer.after(load);
    });
    return load.result;
  }

  void unloading(void* handle) override {
    if (!is_unseen() && may_be_armed())
      EventScope().notify([&](Observer& observer) { observer.unloading(handle); });
    forget_handles(handle);
  }

  void found_kernel(CUkernel kernel, CUlibrary library) override { note_library_kernel(kernel, library); }

  CUresult launch_graph(CUgraphExec graph, CUstream stream, RealCall real) override {
    return is_unseen() || is_capturing(stream) ? real() : run_graph(graph, stream, real);
  }

  void instantiated(CUgraphExec graph, CUgraph source, uint64_t flags) override {
    if (flags & CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH) note_device_launchable_graph();
    update_plan(graph, [&] { set_plan(graph, std::make_shared<Plan>(source)); });
  }

  void replaced(CUgraphExec graph, CUgraph source) override {
    edit_plan(graph, [&](const Plan& earlier) {
      auto plan = std::make_shared<Plan>(source);
      plan->take_over_from(earlier);
      set_plan(graph, std::move(plan));
    });
  }

  void changed(CUgraphExec graph, CUgraphNode node, FunctionRef<CUresult, CUgraphNode> repeat) override {
    edit_plan(graph, [&](Plan& plan) { plan.change(node, repeat); });
  }

  void replaced_child(CUgraphExec graph, CUgraphNode node, CUgraph child) override {
    edit_plan(graph, [&](Plan& plan) { plan.replace_child(node, child); });
  }

  void enabled(CUgraphExec graph, CUgraphNode node, bool is_enabled) override {
    edit_plan(graph, [&](Plan& plan) { plan.enable(node, is_enabled); });
  }

  void destroying(CUgraphExec graph) override { set_plan(graph, nullptr); }

  void allocated(uint64_t base, uint64_t size, gpudiff_kind kind, CUstream stream) override {
    if (is_unseen() || size == 0) return;
    const bool is_usable = kind != GPUDIFF_VMM && !is_capturing(stream);
    const CUcontext context = context_of(is_usable ? stream : nullptr);
    const KnownSite* site = current_site(nullptr);
    const EventScope scope;
    const Allocation allocation = add_allocation(base, size, kind, context, *site);
    if (!is_usable || !scope.is_armed()) return;
    const ContextScope current(context);
    scope.notify([&](Observer& observer) { observer.allocated(allocation, stream); });
  }

  void made_accessible(uint64_t base, uint64_t size) override {
    if (is_unseen()) return;
    const EventScope scope;
    for (const Allocation& allocation : newly_accessible(base, size))
      scope.notify([&](Observer& observer) { observer.allocated(allocation, nullptr); });
  }

  void freeing(uint64_t base, uint64_t size, CUstream stream) override {
    if (is_unseen()) return;
    const bool is_captured = is_capturing(stream);
    const EventScope scope;
    for (const Allocation& allocation : allocations_within(base, size)) {
      if (!is_captured) scope.notify([&](Observer& observer) { observer.freeing(allocation, stream); });
      remove_allocation(allocation.base);
    }
  }

  void sharing(uint64_t address) override {
    if (!is_unseen() && may_be_armed())
      EventScope().notify([&](Observer& observer) { observer.sharing(address); });
  }

  void made_physical(CUmemGenericAllocationHandle memory) override {
    if (!is_unseen() && may_be_armed())
      EventScope().notify([&](Observer& observer) { observer.made_physical(memory); });
  }

  void made_surface(CUsurfObject surface) override {
    if (!is_unseen() && may_be_armed())
      EventScope().notify([&](Observer& observer) { observer.made_surface(surface); });
  }

  void context_ending(CUcontext context) override {
    if (is_unseen() || !context || !may_be_armed()) return;
    const ContextScope current(context);
    EventScope().notify([&](Observer& observer) { observer.context_ending(context); });
  }

  void context_ended(CUcontext context) override {
    if (is_unseen()) return;
    const EventScope scope;
    remove_allocations_of(context);
    forget_handles(context);
    abandon_plans_of(context);
  }
};

}  // namespace
}  // namespace gpudiff::launches

// Null if launches cannot be followed.
extern "C" __attribute__((visibility("default"))) gpudiff::preload::Listener* gpudiff_launches_start(
    const gpudiff_table* table) noexcept {
  using namespace gpudiff::launches;
  const gpudiff::ThreadStateKept kept;
  try {
    create_log();
    if (driver_function("cuFuncGetParamInfo")) {
      prepare_sites(__builtin_return_address(0));
      start_arming(*table);
      return new Listener;
    }
    const char* failure =
        "the NVIDIA driver is too old to describe kernels: that takes release 550, for CUDA 12.4";
    snprintf(shared_log().failure, sizeof shared_log().failure, "%s", failure);
    send_to_debugger(R"({"started": true})");
    if (getenv("GPUDIFF_OBSERVERS")) dprintf(STDERR_FILENO, "gpudiff: %s\n", failure);
  } catch (const std::exception& error) {
    if (getenv("GPUDIFF_OBSERVERS")) dprintf(STDERR_FILENO, "gpudiff: %s\n", error.what());
  }
  return nullptr;
}
