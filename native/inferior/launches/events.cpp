#include "inferior/launches/events.hpp"

#include <algorithm>

#include "core/base/json.hpp"
#include "inferior/launches/driver.hpp"
#include "inferior/launches/names.hpp"
#include "inferior/launches/observer.hpp"

namespace gpudiff::launches {

std::span<const std::byte> Launch::argument(size_t index) const {
  const Parameter& parameter = kernel->parameters.value().at(index);
  return std::span(bytes).subspan(parameter.offset, parameter.size);
}

bool Launch::is_cooperative() const {
  return std::ranges::any_of(attributes, [](const CUlaunchAttribute& attribute) {
    return attribute.id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE && attribute.value.cooperative;
  });
}

CUresult Launch::issue(CUfunction function, CUstream on) const {
  std::vector<CUlaunchAttribute> kept = attributes;
  std::erase_if(kept, [](const CUlaunchAttribute& attribute) {
    return attribute.id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION ||
           attribute.id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT ||
           attribute.id == CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT;
  });
  std::vector<void*> arguments;
  for (const Parameter& parameter : kernel->parameters.value())
    arguments.push_back(const_cast<std::byte*>(bytes.data()) + parameter.offset);
  const CUlaunchConfig config{
      grid[0],  grid[1],      grid[2],          block[0],    block[1],
      block[2], shared_bytes, on ? on : stream, kept.data(), static_cast<unsigned>(kept.size())};
  return GPUDIFF_TRY(cuLaunchKernelEx, &config, function ? function : kernel->handle, arguments.data(),
                     nullptr);
}

bool matches(const std::string& pattern, const Kernel& kernel) {
  return name_matches(pattern, kernel.name, kernel.symbol);
}

Json to_json(const Launch& launch) {
  const CallSite& site = *launch.site;
  const std::string file = site.python_file.substr(site.python_file.rfind('/') + 1);
  return {{"number", launch.number},
          {"kernel", launch.kernel->name},
          {"call", launch.call},
          {"grid", launch.grid},
          {"block", launch.block},
          {"source", site.python_line ? Json(file + ":" + std::to_string(site.python_line)) : Json()}};
}

}  // namespace gpudiff::launches
