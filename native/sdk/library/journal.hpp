// Tells `gpudiff run` what the checks came to, through the file that it names in GPUDIFF_JOURNAL. Without
// that variable these do nothing. unattended/journal.py reads the file.
#pragma once

#include <string>

#include "gpudiff/check.h"

namespace gpudiff::journal {

// An empty line.
void note_match();
// A line of JSON. `signal` is what this thread is about to raise for it, or null. Gives whether it is noted.
bool note_failure(const gpudiff_result& result, const char* signal);
// The same, for a check that the other side has come to when this one exits.
bool note_next_check(const std::string& next_check, const char* signal);

}  // namespace gpudiff::journal
