#include "inferior/launches/graphs.hpp"

#include <algorithm>

#include "inferior/launches/arming.hpp"
#include "inferior/launches/dispatch.hpp"
#include "inferior/launches/driver.hpp"
#include "inferior/launches/log.hpp"

namespace gpudiff::launches {
namespace {

struct Graphs {
  std::mutex mutex;
  std::map<CUgraphExec, std::shared_ptr<Plan>> plans;
  std::vector<std::shared_ptr<Plan>> abandoned;
  std::atomic<bool> can_launch_from_device;
};

Graphs& graphs() {
  static auto* const instance = new Graphs{};
  return *instance;
}

preload::LaunchCall call_of(const Step& step, CUstream stream) {
  const CUDA_KERNEL_NODE_PARAMS& node = step.launch;
  return {node.func,
          {node.gridDimX, node.gridDimY, node.gridDimZ, node.blockDimX, node.blockDimY, node.blockDimZ,
           node.sharedMemBytes, stream, nullptr, 0},
          node.kernelParams,
          node.extra};
}

// The other attributes change only how fast it runs.
std::vector<CUlaunchAttribute> attributes_of(CUgraphNode node) {
  CUlaunchAttribute cooperative{};
  CUlaunchAttribute cluster{};
  cooperative.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE;
  cluster.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
  GPUDIFF_TRY(cuGraphKernelNodeGetAttribute, node, cooperative.id, &cooperative.value);
  GPUDIFF_TRY(cuGraphKernelNodeGetAttribute, node, cluster.id, &cluster.value);
  std::vector<CUlaunchAttribute> attributes;
  if (cooperative.value.cooperative) attributes.push_back(cooperative);
  if (cluster.value.clusterDim.x) attributes.push_back(cluster);
  return attributes;
}

class NodeRunner {
 public:
  NodeRunner(CUstream stream, const KnownSite* site) : stream_(stream), origin_{site, true} {}

  CUresult run(const Plan& plan) const {
    for (const Step& step : plan.steps()) {
      if (const CUresult result = step.is_enabled ? run(step) : CUDA_SUCCESS) return result;
    }
    return CUDA_SUCCESS;
  }

 private:
  CUresult run(const Step& step) const {
    CUDA_HOST_NODE_PARAMS host{};
    CUevent event = nullptr;
    switch (step.type) {
      case CU_GRAPH_NODE_TYPE_KERNEL:
        return launch(step);
      case CU_GRAPH_NODE_TYPE_MEMCPY:
        return copy(step.node);
      case CU_GRAPH_NODE_TYPE_MEMSET:
        return fill(step.node);
      case CU_GRAPH_NODE_TYPE_GRAPH:
        return run(*step.child);
      case CU_GRAPH_NODE_TYPE_HOST:
        GPUDIFF_TRY(cuGraphHostNodeGetParams, step.node, &host);
        return GPUDIFF_TRY(cuLaunchHostFunc, stream_, host.fn, host.userData);
      case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
        GPUDIFF_TRY(cuGraphEventRecordNodeGetEvent, step.node, &event);
        return GPUDIFF_TRY(cuEventRecord, event, stream_);
      case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
        GPUDIFF_TRY(cuGraphEventWaitNodeGetEvent, step.node, &event);
        return GPUDIFF_TRY(cuStreamWaitEvent, stream_, event, 0);
      default:
        return CUDA_SUCCESS;
    }
  }

  CUresult launch(const Step& step) const {
    std::vector<CUlaunchAttribute> attributes = attributes_of(step.node);
    preload::LaunchCall call = call_of(step, stream_);
    call.config.attrs = attributes.data();
    call.config.numAttrs = attributes.size();
    return dispatch(call, origin_, [&] {
      return GPUDIFF_TRY(cuLaunchKernelEx, &call.config, call.function, call.parameters, call.extra);
    });
  }

  CUresult copy(CUgraphNode node) const {
    CUDA_MEMCPY3D copy{};
    if (const CUresult result = GPUDIFF_TRY(cuGraphMemcpyNodeGetParams, node, &copy)) return result;
    return transfer(preload::movement_of(copy), [&] { return GPUDIFF_TRY(cuMemcpy3DAsync, &copy, stream_); });
  }

  CUresult fill(CUgraphNode node) const {
    CUDA_MEMSET_NODE_PARAMS fill{};
    if (const CUresult result = GPUDIFF_TRY(cuGraphMemsetNodeGetParams, node, &fill)) return result;
    const size_t row = fill.width * fill.elementSize;
    const size_t pitch = fill.height > 1 ? fill.pitch : row;
    return transfer({{fill.dst, row, fill.height, 1, pitch}, {}, fill.value, fill.elementSize}, [&] {
      if (fill.elementSize == 1)
        return GPUDIFF_TRY(cuMemsetD2D8Async, fill.dst, pitch, fill.value, fill.width, fill.height, stream_);
      if (fill.elementSize == 2)
        return GPUDIFF_TRY(cuMemsetD2D16Async, fill.dst, pitch, fill.value, fill.width, fill.height, stream_);
      return GPUDIFF_TRY(cuMemsetD2D32Async, fill.dst, pitch, fill.value, fill.width, fill.height, stream_);
    });
  }

  CUresult transfer(const preload::Movement& moved, preload::RealCall real) const {
    return dispatch({"cuGraphLaunch", stream_, false, 1, [&](size_t) { return moved; }}, origin_, real);
  }

  CUstream stream_;
  Origin origin_;
};

// Numbers the launches and transfers as if they ran one by one.
void note_steps(const Plan& plan, CUstream stream, const Origin& origin,
                std::vector<const Kernel*>* kernels) {
  for (const Step& step : plan.steps()) {
    if (!step.is_enabled) continue;
    if (step.child) note_steps(*step.child, stream, origin, kernels);
    if (step.type == CU_GRAPH_NODE_TYPE_MEMCPY || step.type == CU_GRAPH_NODE_TYPE_MEMSET)
      ++shared_log().transfers;
    if (!step.kernel) continue;
    note_launch(call_of(step, stream), *step.kernel, origin);
    if (kernels) kernels->push_back(step.kernel);
  }
}

bool any_step(const Plan& plan, bool (*test)(const Step&)) {
  return std::ranges::any_of(plan.steps(), [&](const Step& step) {
    return step.is_enabled && (step.child ? any_step(*step.child, test) : test(step));
  });
}

bool calls_host(const Step& step) { return step.type == CU_GRAPH_NODE_TYPE_HOST; }

bool reads_pageable_memory(const Step& step) {
  CUDA_MEMCPY3D copy{};
  if (step.type != CU_GRAPH_NODE_TYPE_MEMCPY || GPUDIFF_TRY(cuGraphMemcpyNodeGetParams, step.node, &copy))
    return false;
  const EventScope scope;
  return (copy.srcMemoryType == CU_MEMORYTYPE_HOST || copy.srcMemoryType == CU_MEMORYTYPE_UNIFIED) &&
         !allocation_at(preload::movement_of(copy).source.address);
}

std::string obstacle_to(const Plan* plan, CUcontext context) {
  if (!plan) return "gpudiff could not read it";
  if (graphs().can_launch_from_device) return "the program launches graphs from the device";
  if (std::string obstacle = plan->obstacle(context); !obstacle.empty()) return obstacle;
  // A call may read such memory at another moment than a node does.
  if (any_step(*plan, calls_host) && any_step(*plan, reads_pageable_memory))
    return "it copies pageable memory that a host node may write";
  return "";
}

}  // namespace

std::shared_ptr<Plan> plan_of(CUgraphExec graph) {
  const std::scoped_lock lock(graphs().mutex);
  const auto found = graphs().plans.find(graph);
  return found == graphs().plans.end() ? nullptr : found->second;
}

void set_plan(CUgraphExec graph, std::shared_ptr<Plan> plan) {
  // Swapped, so that the old plan calls the driver only once the lock is free.
  const std::scoped_lock lock(graphs().mutex);
  graphs().plans[graph].swap(plan);
  if (!graphs().plans[graph]) graphs().plans.erase(graph);
}

void abandon_plans_of(CUcontext context) {
  const std::scoped_lock lock(graphs().mutex);
  std::erase_if(graphs().plans, [&](const auto& entry) {
    if (entry.second->context() != context) return false;
    graphs().abandoned.push_back(entry.second);
    return true;
  });
}

void note_device_launchable_graph() { graphs().can_launch_from_device = true; }

CUresult run_graph(CUgraphExec graph, CUstream stream, preload::RealCall real) {
  const std::shared_ptr<Plan> plan = plan_of(graph);
  const KnownSite* site = current_site(graph);
  std::optional<Unchecked> work;
  if (plan) plan->queue_behind_last_run(stream);
  if (EventScope().is_armed()) {
    const CUcontext context = context_of(stream);
    const ContextScope current(context);
    const std::string obstacle = obstacle_to(plan.get(), context);
    if (obstacle.empty()) {
      const CUresult result = NodeRunner(stream, site).run(*plan);
      plan->note_end_of_run(stream);
      return result;
    }
    work = {"a graph was run whole, since " + obstacle,
            0,
            {},
            context,
            stream,
            site,
            plan && plan->lists_all_kernels() && !graphs().can_launch_from_device};
  }
  if (plan) {
    const EventScope scope;
    if (work) work->first_launch = launch_count() + 1;
    note_steps(*plan, stream, {site, true}, work ? &work->kernels : nullptr);
  }
  const CUresult result = real();
  if (work && result == CUDA_SUCCESS) {
    const ContextScope current(work->context);
    EventScope().notify([&](Observer& observer) { observer.unchecked(*work); });
  }
  return result;
}

}  // namespace gpudiff::launches
