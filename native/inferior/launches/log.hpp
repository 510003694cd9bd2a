// What the debugger reads and writes as plain memory: the last launches, the live allocations, and a mailbox.
// gdbplugin/gpudiff_gdb/launches/log.py mirrors it: change both, and the version.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

namespace gpudiff::launches {

// JSON that never changes or moves, somewhere on the program's heap.
struct Text {
  const char* data = nullptr;
  uint64_t size = 0;

  static Text of(const std::string& text) { return {text.data(), text.size()}; }
};

struct LaunchRow {
  uint64_t call;
  Text kernel;
  Text site;
  uint64_t stream;
  uint64_t arguments_at;  // Its place among all the bytes of arguments ever written.
  uint32_t arguments_size;
  uint32_t grid[3];
  uint32_t block[3];
  uint32_t shared_bytes;
  int32_t result;
  uint32_t in_graph;
};

struct AllocationRow {
  uint64_t base;  // 0 in a vacant row.
  uint64_t size;
  uint64_t number;
  Text site;
  uint64_t last_launch;
  Text last_kernel;
};

struct Log {
  static constexpr uint32_t kVersion = 1;
  static constexpr size_t kMailBytes = 1 << 20;
  static constexpr size_t kLaunches = 4096;
  static constexpr size_t kArgumentBytes = 1 << 20;
  static constexpr size_t kAllocations = 1 << 18;

  uint32_t version;
  int32_t pid;
  uint64_t launches;
  uint64_t transfers;
  uint64_t argument_bytes;
  uint64_t allocation_rows;
  uint64_t observed_launch;  // The one that observers are working on, or 0.
  Text message;              // Set while the debugger is being told something.
  // The debugger writes these three. The generation rises with each new list of observers.
  std::atomic<uint64_t> generation;
  uint64_t settings_size;
  uint64_t reply_size;
  char failure[256];  // Why launches cannot be followed.
  char settings[kMailBytes];
  char reply[kMailBytes];
  LaunchRow launch[kLaunches];  // Launch N is in row N modulo the size.
  std::byte arguments[kArgumentBytes];
  AllocationRow allocation[kAllocations];

  // Room for the arguments of the next launch, in one piece.
  std::span<std::byte> reserve_arguments(size_t size);
};

// Throws if it cannot be mapped.
void create_log();
Log& shared_log();

// Each of the user's breakpoints has a function of its own to stand on, from 1 to this. On a shared one, gdb
// would use up the ignore counts of all.
constexpr int kBreakpoints = 64;

// Gives the debugger's reply, which is empty if there is none. Breakpoint 0 is the plugin's own.
std::string send_to_debugger(const std::string& message, int breakpoint = 0);

}  // namespace gpudiff::launches
