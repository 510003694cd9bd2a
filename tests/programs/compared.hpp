// What the programs that call gpudiff::compare share.
#pragma once

#include <gpudiff/check.hpp>

#include "planted.hpp"

// A line for each case: its name, and the result's JSON.
inline void show(const char* name, const gpudiff::Result& result) {
  REQUIRE(static_cast<bool>(result) == (result.text.rfind("MATCH", 0) == 0));
  REQUIRE((result.mismatches > 0) == (result.text.rfind("MISMATCH", 0) == 0));
  printf("CASE %s\t%s\n", name, result.json.c_str());
  fflush(stdout);
}
