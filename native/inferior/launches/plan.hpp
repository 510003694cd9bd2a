// A graph as a list of steps, in an order in which they can run one after another.
#pragma once

#include <map>
#include <memory>

#include "inferior/launches/kernels.hpp"

namespace gpudiff::launches {

class Plan;

struct Step {
  CUgraphNode node = nullptr;  // In the plan's own copy of the graph, if it has one.
  CUgraphNodeType type = CU_GRAPH_NODE_TYPE_EMPTY;
  bool is_enabled = true;
  const KnownKernel* kernel = nullptr;
  CUDA_KERNEL_NODE_PARAMS launch{};  // Its arguments belong to the node, so without a copy there are none.
  std::shared_ptr<Plan> child;
};

class Plan {
 public:
  // The program may change or destroy its graph afterwards, so the plan keeps a copy.
  explicit Plan(CUgraph source);
  Plan(const Plan&) = delete;
  Plan& operator=(const Plan&) = delete;
  ~Plan();

  const std::vector<Step>& steps() const { return steps_; }
  // Why the steps cannot stand in for the graph when it is launched in this context. Empty if they can.
  std::string obstacle(CUcontext context) const;
  // The kernels inside a conditional node are not known, nor how often they run.
  bool lists_all_kernels() const;

  // These take the program's handle of a node, and find it in child graphs too.
  void change(CUgraphNode node, preload::FunctionRef<CUresult, CUgraphNode> repeat);
  void replace_child(CUgraphNode node, CUgraph child);
  void enable(CUgraphNode node, bool is_enabled);

  // After an update of a whole graph, the program still names the nodes of the first, and they stay disabled.
  void take_over_from(const Plan& earlier);

  // Two runs of a graph never overlap, even on different streams. For a run in steps, these see to that.
  void note_end_of_run(CUstream stream);
  void queue_behind_last_run(CUstream stream) const;

  // The one that was current when the plan was made.
  CUcontext context() const { return context_; }

 private:
  // Null, and an obstacle, if it is unknown.
  std::pair<Plan*, Step*> find(CUgraphNode node);
  std::pair<Plan*, Step*> search(CUgraphNode node);
  void read_kernel(Step& step);

  CUcontext context_ = nullptr;
  CUgraph copy_ = nullptr;
  std::shared_ptr<CUevent_st> end_of_run_;
  std::vector<Step> steps_;
  std::vector<std::vector<size_t>> dependencies_;  // Of each step, as places in the list.
  std::map<CUgraphNode, size_t> places_;           // By the program's handles.
  std::string obstacle_;
};

}  // namespace gpudiff::launches
