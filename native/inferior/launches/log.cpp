#include "inferior/launches/log.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "core/base/descriptor.hpp"
#include "core/base/error.hpp"

// Empty functions, gpudiff_break_0 to gpudiff_break_64, 8 bytes apart.
asm(R"(
  .pushsection .text
  .macro gpudiff_break number
  .p2align 3
  .globl gpudiff_break_\number
  .type gpudiff_break_\number, @function
gpudiff_break_\number:
  .cfi_startproc
  endbr64
  nop
  ret
  .cfi_endproc
  .size gpudiff_break_\number, . - gpudiff_break_\number
  .endm
  .p2align 3
.Lgpudiff_breaks:
  .altmacro
  .set .Lnumber, 0
  .rept 65
  gpudiff_break %.Lnumber
  .set .Lnumber, .Lnumber + 1
  .endr
  .noaltmacro
  .popsection
)");
extern "C" __attribute__((visibility("hidden"))) void first_break() asm(".Lgpudiff_breaks");

namespace gpudiff::launches {
namespace {

Log* log;

}  // namespace

std::span<std::byte> Log::reserve_arguments(size_t size) {
  const size_t left = kArgumentBytes - argument_bytes % kArgumentBytes;
  if (size > left) argument_bytes += left;
  const std::span room(arguments + argument_bytes % kArgumentBytes, size);
  argument_bytes += size;
  return room;
}

void create_log() {
  // The name of the mapping lets the debugger find it without symbols.
  const Descriptor file(memfd_create("gpudiff-launches", MFD_CLOEXEC));
  if (file.get() < 0 || ftruncate(file.get(), sizeof(Log)) != 0)
    throw_errno("cannot make the log of launches");
  void* mapped =
      mmap(nullptr, sizeof(Log), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE, file.get(), 0);
  if (mapped == MAP_FAILED) throw_errno("cannot map the log of launches");
  madvise(mapped, sizeof(Log), MADV_DONTDUMP);
  log = static_cast<Log*>(mapped);
  log->version = Log::kVersion;
  log->pid = getpid();
}

Log& shared_log() { return *log; }

std::string send_to_debugger(const std::string& message, int breakpoint) {
  log->reply_size = 0;
  log->message = Text::of(message);
  const uintptr_t function =
      reinterpret_cast<uintptr_t>(&first_break) + uintptr_t{8} * std::clamp(breakpoint, 0, kBreakpoints);
  reinterpret_cast<void (*)()>(function)();
  log->message = {};
  return {log->reply, std::min(log->reply_size, Log::kMailBytes)};
}

}  // namespace gpudiff::launches
