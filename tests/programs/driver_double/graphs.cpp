// Graphs of kernels, copies, fills and child graphs. An executable graph is a clone, and runs its nodes in
// the order in which they were added.
#include <algorithm>
#include <utility>

#include "graph.hpp"

namespace driver_double {
namespace {

CUgraph captured;
std::atomic<int> whole_launches;

CUgraphNode twin_of(CUgraphNode original, CUgraph clone) {
  const auto found = std::ranges::find(clone->nodes, original, &CUgraphNode_st::original);
  return found == clone->nodes.end() ? nullptr : &*found;
}

CUgraph clone_of(CUgraph graph) {
  auto* clone = new CUgraph_st;
  for (CUgraphNode_st& node : graph->nodes) {
    CUgraphNode_st& twin = clone->nodes.emplace_back(node);
    twin.original = &node;
    for (CUgraphNode& dependency : twin.dependencies) dependency = twin_of(dependency, clone);
    if (node.kernel.func) set_kernel(twin, node.kernel);
    if (node.child) twin.child = clone_of(node.child);
  }
  return clone;
}

CUgraph graph_of(CUgraphExec executable) { return reinterpret_cast<CUgraph>(executable); }

CUresult add(CUgraphNode* handle, CUgraph graph, const CUgraphNode* after, size_t count,
             CUgraphNode_st node) {
  node.dependencies.assign(after, after + count);
  return give(handle, &graph->nodes.emplace_back(std::move(node)));
}

}  // namespace

CUgraph take_captured_graph() { return captured ? std::exchange(captured, nullptr) : new CUgraph_st; }

CUresult submit(CUgraphNode_st node, CUstream stream) {
  if (!current_context()) return in_context();
  if (!state.capturing || !stream || stream == CU_STREAM_LEGACY) {
    run_node(node);
    return CUDA_SUCCESS;
  }
  if (!captured) captured = new CUgraph_st;
  if (!captured->nodes.empty()) node.dependencies = {&captured->nodes.back()};
  captured->nodes.push_back(std::move(node));
  return CUDA_SUCCESS;
}

}  // namespace driver_double

using namespace driver_double;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

int double_whole_graph_launches() { return whole_launches; }

CUresult cuGraphCreate(CUgraph* graph, unsigned) { return give(graph, new CUgraph_st); }
CUresult cuGraphClone(CUgraph* clone, CUgraph graph) { return give(clone, clone_of(graph)); }
CUresult cuGraphDestroy(CUgraph graph) {
  delete graph;
  return CUDA_SUCCESS;
}

CUresult cuGraphAddKernelNode(CUgraphNode* handle, CUgraph graph, const CUgraphNode* after, size_t count,
                              const CUDA_KERNEL_NODE_PARAMS* kernel) {
  CUgraphNode_st node{CU_GRAPH_NODE_TYPE_KERNEL};
  set_kernel(node, *kernel);
  return add(handle, graph, after, count, std::move(node));
}
CUresult cuGraphAddChildGraphNode(CUgraphNode* handle, CUgraph graph, const CUgraphNode* after, size_t count,
                                  CUgraph child) {
  return add(handle, graph, after, count, {.type = CU_GRAPH_NODE_TYPE_GRAPH, .child = clone_of(child)});
}
// It frees nothing.
CUresult cuGraphAddMemFreeNode(CUgraphNode* handle, CUgraph graph, const CUgraphNode* after, size_t count,
                               CUdeviceptr) {
  return add(handle, graph, after, count, {CU_GRAPH_NODE_TYPE_MEM_FREE});
}

CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode* nodes, size_t* count) {
  for (CUgraphNode_st& node : graph->nodes) {
    if (nodes) *nodes++ = &node;
  }
  return give(count, graph->nodes.size());
}
CUresult cuGraphGetEdges_v2(CUgraph graph, CUgraphNode* from, CUgraphNode* to, CUgraphEdgeData*,
                            size_t* count) {
  *count = 0;
  for (CUgraphNode_st& node : graph->nodes) {
    for (CUgraphNode dependency : node.dependencies) {
      if (from) std::tie(from[*count], to[*count]) = std::pair(dependency, &node);
      ++*count;
    }
  }
  return CUDA_SUCCESS;
}
CUresult cuGraphNodeFindInClone(CUgraphNode* twin, CUgraphNode node, CUgraph clone) {
  return give(twin, twin_of(node, clone));
}
CUresult cuGraphNodeGetType(CUgraphNode node, CUgraphNodeType* type) { return give(type, node->type); }
CUresult cuGraphChildGraphNodeGetGraph(CUgraphNode node, CUgraph* child) { return give(child, node->child); }
CUresult cuGraphMemcpyNodeGetParams(CUgraphNode node, CUDA_MEMCPY3D* copy) { return give(copy, node->copy); }
CUresult cuGraphMemsetNodeGetParams(CUgraphNode node, CUDA_MEMSET_NODE_PARAMS* fill) {
  return give(fill, node->fill);
}
CUresult cuGraphKernelNodeGetParams(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS* kernel) {
  return give(kernel, node->kernel);
}
CUresult cuGraphKernelNodeSetParams(CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS* kernel) {
  set_kernel(*node, *kernel);
  return CUDA_SUCCESS;
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* executable, CUgraph graph, unsigned long long) {
  return give(executable, reinterpret_cast<CUgraphExec>(clone_of(graph)));
}
CUresult cuGraphExecDestroy(CUgraphExec executable) { return cuGraphDestroy(graph_of(executable)); }
CUresult cuGraphExecKernelNodeSetParams(CUgraphExec executable, CUgraphNode node,
                                        const CUDA_KERNEL_NODE_PARAMS* kernel) {
  return cuGraphKernelNodeSetParams(twin_of(node, graph_of(executable)), kernel);
}
CUresult cuGraphNodeSetEnabled(CUgraphExec executable, CUgraphNode node, unsigned is_enabled) {
  return give(&twin_of(node, graph_of(executable))->is_enabled, is_enabled != 0);
}
CUresult cuGraphExecUpdate(CUgraphExec executable, CUgraph graph, CUgraphExecUpdateResultInfo*) {
  for (auto twin = graph_of(executable)->nodes.begin(); const CUgraphNode_st& node : graph->nodes) {
    if (node.kernel.func) set_kernel(*twin, node.kernel);
    ++twin;
  }
  return CUDA_SUCCESS;
}
CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
  ++whole_launches;
  return submit({.type = CU_GRAPH_NODE_TYPE_GRAPH, .child = graph_of(executable)}, stream);
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
