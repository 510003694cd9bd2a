#include "inferior/blame/settings.hpp"

#include "core/base/json.hpp"
#include "core/base/text.hpp"
#include "core/protocol/element.hpp"
#include "core/wire/codec.hpp"

namespace gpudiff::blame {
namespace {

Suspect read_suspect(const Json& json) {
  Suspect suspect;
  const auto element = wire::decode<protocol::Element>(json.at("element"));
  suspect.array = element.label;
  suspect.field = element.field;
  suspect.dtype = parse_dtype(element.dtype);
  suspect.index = element.index;
  suspect.shape = element.shape;
  suspect.strides = element.strides;
  suspect.value.resize(element.value.size() / 2);
  from_hex(element.value, suspect.value.data(), suspect.value.size());
  json.at("allocation").get_to(suspect.allocation);
  json.at("allocation_size").get_to(suspect.allocation_size);
  json.at("offset").get_to(suspect.offset);
  return suspect;
}

}  // namespace

Settings read_settings(const Json& json) {
  Settings settings;
  settings.suspect = read_suspect(json);
  settings.workspace = {
      json.at("directory").get<std::string>(), json.at("rewriter"), json.at("tool_path"), {}};
  json.at("launches").get_to(settings.launches);
  json.at("transfers").get_to(settings.transfers);
  json.at("was_unfinished").get_to(settings.was_unfinished);
  json.at("was_traced").get_to(settings.was_traced);
  if (const std::optional<Json> plan = optional_at<Json>(json, "plan"))
    settings.plan = {plan->at("indirect"), plan->at("widened"), plan->at("sanitized")};
  settings.suspect.has_wide_window = !settings.plan.widened.empty();
  settings.sanitizer = json.value("sanitizer", "");
  settings.parent = json.value("parent", 0);
  if (const std::optional<Json> stop = optional_at<Json>(json, "stop")) {
    settings.stop_launch = stop->value("launch", uint64_t{0});
    settings.stop_kernel = stop->value("kernel", "");
    settings.stop_transfer = stop->value("transfer", uint64_t{0});
    if (const std::optional<Json> trigger = optional_at<Json>(*stop, "trigger"))
      settings.trigger = rewriter::Trigger{trigger->at(0), trigger->at(1), trigger->at(2)};
  }
  return settings;
}

Json plan_json(const Plan& plan) {
  return {{"indirect", plan.indirect}, {"widened", plan.widened}, {"sanitized", plan.sanitized}};
}

}  // namespace gpudiff::blame
