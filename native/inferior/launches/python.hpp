// The Python line that the calling thread is at.
#pragma once

#include <string>

namespace gpudiff::launches {

// Looks for an interpreter in this process. Call it once, before python_line().
void find_python();

// That of the innermost frame outside installed packages, or else of the innermost one. 0 if there is none.
int python_line(std::string& file);

}  // namespace gpudiff::launches
