#include "inferior/trace/settings.hpp"

#include <fcntl.h>

#include <filesystem>
#include <fstream>

#include "core/base/error.hpp"
#include "core/base/text.hpp"

namespace gpudiff::trace {
namespace {

// As in gpudiff_common/ranks.py.
std::string process_kind() {
  for (const char* name : {"RANK", "OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "SLURM_PROCID"}) {
    const char* value = getenv(name);
    if (const auto rank = parse_number<uint32_t>(value ? value : "")) return "rank-" + std::to_string(*rank);
  }
  return "process";
}

}  // namespace

Settings Settings::from_json(const Json& armed) {
  std::ifstream file(armed.at("file").get<std::string>());
  const Json json = Json::parse(file);
  Settings settings;
  const auto read = [&](const char* key, auto& value) {
    if (json.contains(key) && !json[key].is_null()) json[key].get_to(value);
  };
  read("folder", settings.folder);
  read("kernels", settings.kernels);
  read("first_launch", settings.from);
  read("last_launch", settings.to);
  read("fill", settings.fill);
  read("masks_fill", settings.masks_fill);
  read("repeats", settings.repeats);
  read("repeated_symbols", settings.repeated_symbols);
  read("nan_launches", settings.nan_launches);
  read("good_folder", settings.good_folder);
  read("keeps_good_arguments", settings.keeps_good_arguments);
  read("keeps_going", settings.keeps_going);
  read("may_end_program", settings.may_end_program);
  read("stop_launch", settings.stop_launch);
  settings.divergence = DivergenceSettings::from_json(json);
  const Json& rule = json.at("rule");
  settings.rule = {optional_at<double>(rule, "rtol"), optional_at<double>(rule, "atol"),
                   optional_at<uint64_t>(rule, "ulp"), rule.value("exact", false)};
  if (const auto data = optional_at<Json>(json, "data")) {
    settings.data = {data->value("all", false), data->value("symbols", std::set<std::string>{}),
                     data->value("first_launch", uint64_t{0}), data->value("most_bytes", UINT64_MAX)};
  }
  return settings;
}

std::pair<std::string, Descriptor> claim_trace(const std::string& folder) {
  for (uint64_t number = 1;; ++number) {
    std::string name = process_kind() + "-" + std::to_string(number);
    const std::string path = std::filesystem::path(folder) / (name + ".trace");
    Descriptor file(open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
    if (file) return {std::move(name), std::move(file)};
    if (errno != EEXIST) throw_errno("cannot make " + path);
  }
}

}  // namespace gpudiff::trace
