// ZeroMQ draws from libc's rand(), which would shift the sequence that the surrounding program gets.
#pragma once

namespace gpudiff::wire {

// Redirects ZeroMQ's calls of rand() and srand(). On our threads they then have a generator of their own; on
// others, where the program may be using the same copy of ZeroMQ, they reach libc as before. Saving and
// restoring libc's state would not do, since the program's other threads may draw in between.
void keep_zeromq_from_rand();

}  // namespace gpudiff::wire
