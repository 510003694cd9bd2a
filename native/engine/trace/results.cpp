#include "engine/trace/results.hpp"

#include <array>

namespace gpudiff::trace {

Json to_json(const Event& event) {
  constexpr std::array kOperations = {"allocation", "unseen", "launch", "copy", "fill", "copy"};
  Json json = {{"operation", kOperations.at(static_cast<size_t>(event.kind))}};
  if (event.kind == EventKind::launch) {
    json.update({{"number", event.number}, {"kernel", event.function->name}, {"call", event.call}});
  } else {
    json["after_launch"] = event.number;
  }
  if (event.function) json["symbol"] = event.function->symbol;
  const bool has_line = event.site && !event.site->python_line.empty();
  json["source"] = has_line ? Json(event.site->python_line) : Json();
  if (!event.site || has_line) return json;
  for (const Site::Frame& frame : event.site->frames) json["frames"].push_back({frame.file, frame.address});
  return json;
}

Json to_json(const Step& step) {
  Json json = to_json(static_cast<const Event&>(step));
  if (step.kind == EventKind::launch) json.update({{"grid", step.grid}, {"block", step.block}});
  return json;
}

Json argument_of(const Step& step, const Reference& reference) {
  if (reference.parameter >= kFirstVariable)
    return {{"argument", nullptr}, {"operand", step.variable_name(reference)}};
  const std::string within = reference.in_struct ? "+" + std::to_string(reference.offset) : "";
  return {{"argument", reference.parameter},
          {"operand", "arg:" + std::to_string(reference.parameter) + within}};
}

Json input_holding(const Step& step, size_t use, const char* value, const Event& origin) {
  Json input = argument_of(step, step.reference_to(use));
  input.update({{"value", value}, {"origin", to_json(origin)}});
  return input;
}

Json make_finding(const std::string& kind, const Step& step, const Reference& reference) {
  Json finding = {{"kind", kind}, {"launch", to_json(step)}};
  finding.update(argument_of(step, reference));
  return finding;
}

Json& Listing::add(const Event& event, const std::string& reason) {
  const auto [found, is_new] = entries_.try_emplace({event.function->symbol, reason});
  Entry& entry = found->second;
  if (is_new)
    entry = {entries_.size(),
             0,
             {{"kernel", event.function->name}, {"reason", reason}, {"first", to_json(event)}}};
  ++entry.count;
  return entry.json;
}

void Listing::append_to(Json& list) const {
  std::map<uint64_t, const Entry*> in_order;
  for (const auto& [key, entry] : entries_) in_order[entry.order] = &entry;
  for (const auto& [order, entry] : in_order) {
    list.push_back(entry->json);
    list.back()["launches"] = entry->count;
  }
}

}  // namespace gpudiff::trace
