// What the debugger arms blame's observers with. gdbplugin/gpudiff_gdb/blame/ writes it.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "inferior/blame/plan.hpp"
#include "inferior/blame/workspace.hpp"

namespace gpudiff::blame {

struct Settings {
  Suspect suspect;
  Workspace workspace;

  // The user's stop comes after this many launches, and this many copies and fills.
  uint64_t launches = 0;
  uint64_t transfers = 0;
  bool was_unfinished = false;
  bool was_traced = false;

  Plan plan;
  std::string sanitizer;  // The path of the Sanitizer API's library.
  // In a run without the debugger: the process that started the program, whose own children inherit these
  // settings.
  int parent = 0;

  // For the run that stops at a writer: in that launch, or else ahead of that transfer.
  uint64_t stop_launch = 0;
  std::string stop_kernel;
  uint64_t stop_transfer = 0;
  std::optional<rewriter::Trigger> trigger;  // Without one, it stops ahead of the launch.
};

Settings read_settings(const nlohmann::ordered_json& json);
nlohmann::ordered_json plan_json(const Plan& plan);

}  // namespace gpudiff::blame
