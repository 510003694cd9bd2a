// The kernels and call sites that the trace has met. Each is written to it once.
#pragma once

#include <deque>
#include <map>
#include <unordered_map>

#include "engine/trace/format.hpp"
#include "inferior/trace/modules.hpp"

namespace gpudiff::trace {

struct KnownKernel {
  const Function* function;
  KernelFacts facts;
  bool is_selected;
};

class Catalog {
 public:
  // Without patterns, all kernels are selected.
  Catalog(TraceWriter& writer, std::vector<std::string> patterns)
      : writer_(writer), patterns_(std::move(patterns)) {}

  const KnownKernel& kernel_of(const launches::Launch& launch, unsigned capability);
  const Function* function_of(const launches::Transfer& transfer);
  const Site* site_of(const launches::CallSite* site);

  void loaded(const launches::ModuleLoad& load) { modules_.loaded(load); }
  // Gives the variables that go with it.
  std::vector<Variable> unloading(void* handle);
  void forget(CUcontext context);

 private:
  const Function* add(Function function);

  TraceWriter& writer_;
  std::vector<std::string> patterns_;
  Modules modules_;
  std::deque<Function> functions_;
  std::map<std::pair<const launches::Kernel*, CUcontext>, KnownKernel> kernels_;
  std::map<std::string, const Function*, std::less<>> by_symbol_;
  std::unordered_map<const launches::CallSite*, Site> sites_;
};

}  // namespace gpudiff::trace
