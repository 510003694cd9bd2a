// Kernels, and the nodes of graphs.
#pragma once

#include <list>
#include <string>

#include "state.hpp"

struct CUfunc_st {
  std::string symbol;
  void (*run)(void (*)(), void**);
  void (*function)();
  std::vector<std::pair<size_t, size_t>> parameters;  // Offset and size.
  bool is_library_kernel = false;
};

struct CUgraphNode_st {
  CUgraphNodeType type;
  CUDA_KERNEL_NODE_PARAMS kernel{};
  std::vector<char> bytes{};
  std::vector<void*> arguments{};
  CUDA_MEMCPY3D copy{};
  CUDA_MEMSET_NODE_PARAMS fill{};
  CUgraph child = nullptr;
  std::vector<CUgraphNode> dependencies{};
  CUgraphNode original = nullptr;  // In a clone.
  bool is_enabled = true;
};

struct CUgraph_st {
  std::list<CUgraphNode_st> nodes;
};

#pragma GCC visibility push(hidden)
namespace driver_double {

// Copies the arguments into the node.
void set_kernel(CUgraphNode_st& node, const CUDA_KERNEL_NODE_PARAMS& kernel);
CUgraph take_captured_graph();
void run_node(CUgraphNode_st& node);
// Runs it, or adds it to the capture if there is one and the stream is not a default one.
CUresult submit(CUgraphNode_st node, CUstream stream);

}  // namespace driver_double
#pragma GCC visibility pop
