#include "inferior/launches/plan.hpp"

#include <algorithm>
#include <set>

#include "inferior/launches/driver.hpp"

namespace gpudiff::launches {
namespace {

constexpr char kLostUpdate[] = "it was updated in a way that gpudiff could not follow";

struct Topology {
  std::vector<CUgraphNode> nodes;  // Each after those that it depends on, and otherwise as they were made.
  std::multimap<CUgraphNode, CUgraphNode> dependencies;
};

Topology topology_of(CUgraph graph) {
  size_t node_count = 0;
  size_t edge_count = 0;
  GPUDIFF_CALL(cuGraphGetNodes, graph, nullptr, &node_count);
  GPUDIFF_CALL(cuGraphGetEdges_v2, graph, nullptr, nullptr, nullptr, &edge_count);
  std::vector<CUgraphNode> nodes(node_count);
  std::vector<CUgraphNode> from(edge_count);
  std::vector<CUgraphNode> to(edge_count);
  std::vector<CUgraphEdgeData> kinds(edge_count);  // The driver insists, once an edge is programmatic.
  if (node_count) GPUDIFF_CALL(cuGraphGetNodes, graph, nodes.data(), &node_count);
  if (edge_count) GPUDIFF_CALL(cuGraphGetEdges_v2, graph, from.data(), to.data(), kinds.data(), &edge_count);

  std::map<CUgraphNode, size_t> index;
  for (size_t i = 0; i < node_count; ++i) index[nodes[i]] = i;
  Topology topology;
  std::vector<size_t> waiting(node_count);
  std::vector<std::vector<size_t>> dependents(node_count);
  for (size_t i = 0; i < edge_count; ++i) {
    ++waiting[index.at(to[i])];
    dependents[index.at(from[i])].push_back(index.at(to[i]));
    topology.dependencies.emplace(to[i], from[i]);
  }
  std::set<size_t> ready;
  for (size_t i = 0; i < node_count; ++i) {
    if (waiting[i] == 0) ready.insert(i);
  }
  while (!ready.empty()) {
    const size_t next = ready.extract(ready.begin()).value();
    topology.nodes.push_back(nodes[next]);
    for (const size_t dependent : dependents[next]) {
      if (--waiting[dependent] == 0) ready.insert(dependent);
    }
  }
  return topology;
}

const char* obstacle_in(CUgraphNodeType type) {
  switch (type) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
    case CU_GRAPH_NODE_TYPE_MEMCPY:
    case CU_GRAPH_NODE_TYPE_MEMSET:
    case CU_GRAPH_NODE_TYPE_HOST:
    case CU_GRAPH_NODE_TYPE_GRAPH:
    case CU_GRAPH_NODE_TYPE_EMPTY:
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
      return nullptr;
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC:
    case CU_GRAPH_NODE_TYPE_MEM_FREE:
      return "it allocates or frees memory";
    case CU_GRAPH_NODE_TYPE_CONDITIONAL:
      return "it has a conditional node";
    default:
      return "it has a node that waits for or signals something outside it";
  }
}

// A kernel may change such a node's arguments in the executable graph, where they cannot be read.
bool is_updatable_from_device(CUgraphNode node) {
  // CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE, which older headers lack. Its value starts with an int.
  const auto attribute = static_cast<CUlaunchAttributeID>(13);
  CUlaunchAttributeValue value{};
  return GPUDIFF_TRY(cuGraphKernelNodeGetAttribute, node, attribute, &value) == CUDA_SUCCESS &&
         value.cooperative != 0;
}

// A node keeps the limit that held when it was made, but an ordinary launch must meet the present one.
bool exceeds_shared_memory_limit(const Step& step) {
  if (!step.kernel || step.launch.sharedMemBytes == 0) return false;
  CUfunction function = step.launch.func;
  if (step.kernel->is_library_kernel &&
      GPUDIFF_TRY(cuKernelGetFunction, &function, reinterpret_cast<CUkernel>(function)) != CUDA_SUCCESS)
    return false;
  int limit = 0;
  return GPUDIFF_TRY(cuFuncGetAttribute, &limit, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, function) ==
             CUDA_SUCCESS &&
         step.launch.sharedMemBytes > static_cast<unsigned>(limit);
}

}  // namespace

Plan::Plan(CUgraph source) {
  GPUDIFF_TRY(cuCtxGetCurrent, &context_);
  const Topology topology = topology_of(source);
  for (CUgraphNode node : topology.nodes) {
    places_[node] = steps_.size();
    Step& step = steps_.emplace_back();
    step.node = node;
    GPUDIFF_CALL(cuGraphNodeGetType, node, &step.type);
    if (const char* obstacle = obstacle_in(step.type)) obstacle_ = obstacle;
    if (step.type == CU_GRAPH_NODE_TYPE_KERNEL && is_updatable_from_device(node))
      obstacle_ = "it can be updated from the device";
    if (step.type == CU_GRAPH_NODE_TYPE_GRAPH) {
      CUgraph child = nullptr;
      GPUDIFF_CALL(cuGraphChildGraphNodeGetGraph, node, &child);
      step.child = std::make_shared<Plan>(child);
      if (!step.child->obstacle_.empty()) obstacle_ = step.child->obstacle_;
    }
    std::vector<size_t>& earlier = dependencies_.emplace_back();
    for (auto [edge, end] = topology.dependencies.equal_range(node); edge != end; ++edge)
      earlier.push_back(places_.at(edge->second));
    std::ranges::sort(earlier);
  }
  // The driver refuses to copy a graph with most of those obstacles.
  if (obstacle_.empty() && GPUDIFF_TRY(cuGraphClone, &copy_, source) != CUDA_SUCCESS) {
    copy_ = nullptr;
    obstacle_ = "the driver cannot copy it";
  }
  for (Step& step : steps_) {
    if (copy_) GPUDIFF_CALL(cuGraphNodeFindInClone, &step.node, step.node, copy_);
    read_kernel(step);
  }
}

Plan::~Plan() {
  if (copy_) GPUDIFF_TRY(cuGraphDestroy, copy_);
}

void Plan::read_kernel(Step& step) {
  if (step.type != CU_GRAPH_NODE_TYPE_KERNEL) return;
  CUDA_KERNEL_NODE_PARAMS& launch = step.launch = {};
  GPUDIFF_CALL(cuGraphKernelNodeGetParams, step.node, &launch);
  if (!launch.func) launch.func = reinterpret_cast<CUfunction>(launch.kern);
  if (!copy_) launch.kernelParams = launch.extra = nullptr;
  step.kernel = kernel_with(launch.func, false);
  if (!step.kernel) obstacle_ = "the driver does not name one of its kernels";
}

std::string Plan::obstacle(CUcontext context) const {
  if (!obstacle_.empty()) return obstacle_;
  for (const Step& step : steps_) {
    if (step.launch.ctx && step.launch.ctx != context) return "it runs kernels in another context";
    if (exceeds_shared_memory_limit(step)) return "a kernel's limit on shared memory is now too low for it";
    if (std::string inner = step.child ? step.child->obstacle(context) : ""; !inner.empty()) return inner;
  }
  return "";
}

bool Plan::lists_all_kernels() const {
  return obstacle_ != kLostUpdate && std::ranges::all_of(steps_, [](const Step& step) {
           return step.type != CU_GRAPH_NODE_TYPE_CONDITIONAL &&
                  (!step.child || step.child->lists_all_kernels());
         });
}

std::pair<Plan*, Step*> Plan::search(CUgraphNode node) {
  if (const auto place = places_.find(node); place != places_.end()) return {this, &steps_[place->second]};
  for (const Step& step : steps_) {
    if (!step.child) continue;
    if (const auto found = step.child->search(node); found.first) return found;
  }
  return {};
}

std::pair<Plan*, Step*> Plan::find(CUgraphNode node) {
  const auto found = search(node);
  if (!found.first) obstacle_ = kLostUpdate;
  return found;
}

void Plan::change(CUgraphNode node, preload::FunctionRef<CUresult, CUgraphNode> repeat) {
  const auto [plan, step] = find(node);
  if (!plan || !plan->copy_) return;
  if (repeat(step->node) != CUDA_SUCCESS) obstacle_ = kLostUpdate;
  plan->read_kernel(*step);
}

void Plan::replace_child(CUgraphNode node, CUgraph child) {
  Step* step = find(node).second;
  if (!step || !step->child) return;
  auto updated = std::make_shared<Plan>(child);
  updated->take_over_from(*step->child);
  step->child = std::move(updated);
}

void Plan::enable(CUgraphNode node, bool is_enabled) {
  if (Step* step = find(node).second) step->is_enabled = is_enabled;
}

void Plan::note_end_of_run(CUstream stream) {
  CUevent event = nullptr;
  if (!end_of_run_ && GPUDIFF_TRY(cuEventCreate, &event, CU_EVENT_DISABLE_TIMING) == CUDA_SUCCESS)
    end_of_run_.reset(event, [](CUevent made) { GPUDIFF_TRY(cuEventDestroy, made); });
  if (end_of_run_) GPUDIFF_TRY(cuEventRecord, end_of_run_.get(), stream);
}

void Plan::queue_behind_last_run(CUstream stream) const {
  if (end_of_run_) GPUDIFF_TRY(cuStreamWaitEvent, stream, end_of_run_.get(), 0);
}

void Plan::take_over_from(const Plan& earlier) {
  end_of_run_ = earlier.end_of_run_;
  // The driver pairs the nodes by a rule of its own. That agrees with ours when both graphs were built alike.
  if (dependencies_ != earlier.dependencies_ ||
      !std::ranges::equal(steps_, earlier.steps_, {}, &Step::type, &Step::type)) {
    places_.clear();
    if (!std::ranges::all_of(earlier.steps_, &Step::is_enabled)) obstacle_ = kLostUpdate;
    return;
  }
  places_ = earlier.places_;
  if (earlier.obstacle_ == kLostUpdate) obstacle_ = kLostUpdate;
  for (size_t i = 0; i < steps_.size(); ++i) {
    steps_[i].is_enabled = earlier.steps_[i].is_enabled;
    if (steps_[i].child) steps_[i].child->take_over_from(*earlier.steps_[i].child);
  }
}

}  // namespace gpudiff::launches
