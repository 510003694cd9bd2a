// Launches graphs: node by node while an observer is armed, and otherwise whole. Thread-safe, for different
// graphs.
#pragma once

#include "inferior/launches/plan.hpp"

namespace gpudiff::launches {

// Null for a graph that is not known.
std::shared_ptr<Plan> plan_of(CUgraphExec graph);
void set_plan(CUgraphExec graph, std::shared_ptr<Plan> plan);
// What those plans hold has gone with the context, so it must be neither used nor destroyed.
void abandon_plans_of(CUcontext context);

// A kernel can launch a graph only from within another, so from then on all graphs run whole.
void note_device_launchable_graph();

CUresult run_graph(CUgraphExec graph, CUstream stream, preload::RealCall real);

}  // namespace gpudiff::launches
