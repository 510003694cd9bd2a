// Notes each launch and transfer in the log, and runs the observers around it.
#pragma once

#include "inferior/launches/kernels.hpp"
#include "inferior/launches/sites.hpp"

namespace gpudiff::launches {

struct Origin {
  const KnownSite* site;
  bool in_graph;
};

CUresult dispatch(const preload::LaunchCall& call, const Origin& origin, preload::RealCall real);
CUresult dispatch(const preload::TransferCall& call, const Origin& origin, preload::RealCall real);

// Gives the number of a launch that observers will not see. The caller holds an EventScope.
uint64_t note_launch(const preload::LaunchCall& call, const KnownKernel& kernel, const Origin& origin);

// Work on such a stream is recorded in a graph, and does not run.
bool is_capturing(CUstream stream);

// The context that work on this stream runs in, or null.
CUcontext context_of(CUstream stream);

// Makes a context current for a scope, unless it is null or current already.
class ContextScope {
 public:
  explicit ContextScope(CUcontext context);
  ContextScope(const ContextScope&) = delete;
  ContextScope& operator=(const ContextScope&) = delete;
  ~ContextScope();

 private:
  bool is_pushed_;
};

}  // namespace gpudiff::launches
