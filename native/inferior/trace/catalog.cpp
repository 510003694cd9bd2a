#include "inferior/trace/catalog.hpp"

#include <algorithm>

#include "inferior/launches/observer.hpp"

namespace gpudiff::trace {

const Function* Catalog::add(Function function) {
  const auto known = by_symbol_.find(function.symbol);
  if (known != by_symbol_.end() && known->second->variables == function.variables) return known->second;
  function.id = functions_.size() + 1;
  function.derive();
  writer_.write(function);
  const Function& added = functions_.emplace_back(std::move(function));
  return by_symbol_[added.symbol] = &added;
}

const KnownKernel& Catalog::kernel_of(const launches::Launch& launch, unsigned capability) {
  const launches::Kernel& kernel = *launch.kernel;
  const auto known = kernels_.find({&kernel, launch.context});
  if (known != kernels_.end()) return known->second;
  KernelFacts facts = modules_.examine(kernel, capability);
  Function function{0, kernel.symbol, kernel.signature, kernel.name, {}, {}};
  for (const Variable& variable : facts.variables) function.variables.push_back(variable.name);
  const auto selects = [&](const std::string& pattern) { return launches::matches(pattern, kernel); };
  const bool is_selected = patterns_.empty() || std::ranges::any_of(patterns_, selects);
  return kernels_[{&kernel, launch.context}] = {add(std::move(function)), std::move(facts), is_selected};
}

const Function* Catalog::function_of(const launches::Transfer& transfer) {
  const auto known = by_symbol_.find(std::string_view(transfer.function));
  return known != by_symbol_.end()
             ? known->second
             : add({0, transfer.function, transfer.function, transfer.function, {}, {}});
}

const Site* Catalog::site_of(const launches::CallSite* site) {
  if (!site) return nullptr;
  const auto [entry, is_new] = sites_.try_emplace(site);
  Site& known = entry->second;
  if (!is_new) return &known;
  known.id = sites_.size();
  if (site->python_line != 0) {
    known.python_line =
        site->python_file.substr(site->python_file.rfind('/') + 1) + ":" + std::to_string(site->python_line);
  } else {
    for (launches::CodeAddress& frame : launches::locate(*site))
      known.frames.push_back({std::move(frame.file), frame.address});
  }
  writer_.write(known);
  return &known;
}

std::vector<Variable> Catalog::unloading(void* handle) {
  std::vector<Variable> variables;
  std::erase_if(kernels_, [&](const auto& entry) {
    const KernelFacts& facts = entry.second.facts;
    if (facts.owner == handle)
      variables.insert(variables.end(), facts.variables.begin(), facts.variables.end());
    return facts.owner == handle || !facts.owner;
  });
  modules_.unloading(handle);
  return variables;
}

void Catalog::forget(CUcontext context) {
  std::erase_if(kernels_, [&](const auto& entry) { return entry.first.second == context; });
}

}  // namespace gpudiff::trace
