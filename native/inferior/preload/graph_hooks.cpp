// Hooks of the functions that make, change and launch executable graphs.
#include "inferior/preload/hook.hpp"
#include "inferior/preload/listener.hpp"

// The plain names of these are symbols too, with older parameters.
#undef cuGraphInstantiate
#undef cuGraphExecUpdate
#undef cuGraphExecKernelNodeSetParams

namespace gpudiff::preload {
namespace {

template <bool kPerThread>
CUresult on_launch(Real<CUgraphExec, CUstream> real, CUgraphExec graph, CUstream stream) {
  const auto call = [&] { return real(graph, stream); };
  return listener ? listener->launch_graph(graph, explicit_stream<kPerThread>(stream), call) : call();
}

uint64_t flags_among(unsigned long long flags) { return flags; }
uint64_t flags_among(CUDA_GRAPH_INSTANTIATE_PARAMS* parameters) { return parameters->flags; }
uint64_t flags_among(CUgraphNode* /*culprit*/, char* /*log*/, size_t /*size*/) { return 0; }

template <class... Rest>
CUresult on_instantiate(Real<CUgraphExec*, CUgraph, Rest...> real, CUgraphExec* graph, CUgraph source,
                        Rest... rest) {
  const CUresult result = real(graph, source, rest...);
  if (listener && result == CUDA_SUCCESS) listener->instantiated(*graph, source, flags_among(rest...));
  return result;
}

template <class... Rest>
CUresult on_update(Real<CUgraphExec, CUgraph, Rest...> real, CUgraphExec graph, CUgraph source,
                   Rest... rest) {
  const CUresult result = real(graph, source, rest...);
  if (listener && result == CUDA_SUCCESS) listener->replaced(graph, source);
  return result;
}

// The functions that make each change to a node of an ordinary graph.
constexpr char kSetOldKernel[] = "cuGraphKernelNodeSetParams";
constexpr char kSetKernel[] = "cuGraphKernelNodeSetParams_v2";
constexpr char kSetCopy[] = "cuGraphMemcpyNodeSetParams";
constexpr char kSetFill[] = "cuGraphMemsetNodeSetParams";
constexpr char kSetHost[] = "cuGraphHostNodeSetParams";
constexpr char kSetRecord[] = "cuGraphEventRecordNodeSetEvent";
constexpr char kSetWait[] = "cuGraphEventWaitNodeSetEvent";
constexpr char kSetAny[] = "cuGraphNodeSetParams";

template <const char* kSetter, class Value, class... Rest>
CUresult on_change(Real<CUgraphExec, CUgraphNode, Value, Rest...> real, CUgraphExec graph, CUgraphNode node,
                   Value value, Rest... rest) {
  const CUresult result = real(graph, node, value, rest...);
  if (!listener || result != CUDA_SUCCESS) return result;
  if constexpr (__is_same(Value, CUgraphNodeParams*)) {
    if (value->type == CU_GRAPH_NODE_TYPE_GRAPH) {
      listener->replaced_child(graph, node, value->graph.graph);
      return result;
    }
  }
  static void* setter;
  if (!setter) setter = in_driver(kSetter);
  listener->changed(graph, node, [&](CUgraphNode twin) {
    return reinterpret_cast<Real<CUgraphNode, Value>>(setter)(twin, value);
  });
  return result;
}

CUresult on_change_child(Real<CUgraphExec, CUgraphNode, CUgraph> real, CUgraphExec graph, CUgraphNode node,
                         CUgraph child) {
  const CUresult result = real(graph, node, child);
  if (listener && result == CUDA_SUCCESS) listener->replaced_child(graph, node, child);
  return result;
}

CUresult on_enable(decltype(&cuGraphNodeSetEnabled) real, CUgraphExec graph, CUgraphNode node,
                   unsigned is_enabled) {
  const CUresult result = real(graph, node, is_enabled);
  if (listener && result == CUDA_SUCCESS) listener->enabled(graph, node, is_enabled != 0);
  return result;
}

CUresult on_destroy(Real<CUgraphExec> real, CUgraphExec graph) {
  if (listener) listener->destroying(graph);
  return real(graph);
}

#define NODE CUgraphExec, CUgraphNode
#define HOOKS(X)                                                                                             \
  GPUDIFF_TWINS(X, _ptsz, cuGraphLaunch, "cuGraphLaunch", 10000, on_launch, CUgraphExec, CUstream)           \
  X(cuGraphInstantiate, "cuGraphInstantiate", 10000, on_instantiate, CUgraphExec*, CUgraph, CUgraphNode*,    \
    char*, size_t)                                                                                           \
  X(cuGraphInstantiate_v2, "cuGraphInstantiate", 11000, on_instantiate, CUgraphExec*, CUgraph, CUgraphNode*, \
    char*, size_t)                                                                                           \
  X(cuGraphInstantiateWithFlags, "cuGraphInstantiateWithFlags", 11040, on_instantiate, CUgraphExec*,         \
    CUgraph, unsigned long long)                                                                             \
  GPUDIFF_WITH_PTSZ(X, cuGraphInstantiateWithParams, "cuGraphInstantiateWithParams", 12000, on_instantiate,  \
                    CUgraphExec*, CUgraph, CUDA_GRAPH_INSTANTIATE_PARAMS*)                                   \
  X(cuGraphExecUpdate, "cuGraphExecUpdate", 10020, on_update, CUgraphExec, CUgraph, CUgraphNode*,            \
    CUgraphExecUpdateResult*)                                                                                \
  X(cuGraphExecUpdate_v2, "cuGraphExecUpdate", 12000, on_update, CUgraphExec, CUgraph,                       \
    CUgraphExecUpdateResultInfo*)                                                                            \
  X(cuGraphExecKernelNodeSetParams, "cuGraphExecKernelNodeSetParams", 10010, on_change<kSetOldKernel>, NODE, \
    const CUDA_KERNEL_NODE_PARAMS_v1*)                                                                       \
  X(cuGraphExecKernelNodeSetParams_v2, "cuGraphExecKernelNodeSetParams", 12000, on_change<kSetKernel>, NODE, \
    const CUDA_KERNEL_NODE_PARAMS*)                                                                          \
  X(cuGraphExecMemcpyNodeSetParams, "cuGraphExecMemcpyNodeSetParams", 10020, on_change<kSetCopy>, NODE,      \
    const CUDA_MEMCPY3D*, CUcontext)                                                                         \
  X(cuGraphExecMemsetNodeSetParams, "cuGraphExecMemsetNodeSetParams", 10020, on_change<kSetFill>, NODE,      \
    const CUDA_MEMSET_NODE_PARAMS*, CUcontext)                                                               \
  X(cuGraphExecHostNodeSetParams, "cuGraphExecHostNodeSetParams", 10020, on_change<kSetHost>, NODE,          \
    const CUDA_HOST_NODE_PARAMS*)                                                                            \
  X(cuGraphExecEventRecordNodeSetEvent, "cuGraphExecEventRecordNodeSetEvent", 11010, on_change<kSetRecord>,  \
    NODE, CUevent)                                                                                           \
  X(cuGraphExecEventWaitNodeSetEvent, "cuGraphExecEventWaitNodeSetEvent", 11010, on_change<kSetWait>, NODE,  \
    CUevent)                                                                                                 \
  X(cuGraphExecNodeSetParams, "cuGraphExecNodeSetParams", 12020, on_change<kSetAny>, NODE,                   \
    CUgraphNodeParams*)                                                                                      \
  X(cuGraphExecChildGraphNodeSetParams, "cuGraphExecChildGraphNodeSetParams", 11010, on_change_child, NODE,  \
    CUgraph)                                                                                                 \
  X(cuGraphNodeSetEnabled, "cuGraphNodeSetEnabled", 11060, on_enable, NODE, unsigned)                        \
  X(cuGraphExecDestroy, "cuGraphExecDestroy", 10000, on_destroy, CUgraphExec)
GPUDIFF_DEFINE_HOOKS(HOOKS);

}  // namespace
}  // namespace gpudiff::preload
