// The helper: an exporter inside the debugged program. The preloaded library opens it privately when the
// program first uses CUDA. Its threads take no signals, and nothing of it is ever destroyed.
#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>

#include <atomic>
#include <cstdio>

#include "core/base/thread_state.hpp"
#include "core/cuda/contexts.hpp"
#include "core/wire/handlers.hpp"
#include "core/wire/rendezvous.hpp"
#include "core/wire/service.hpp"
#include "inferior/preload/table.h"
#include "peer/exporter/exporter.hpp"

// The plugin points the user's threads here while ours run. Without unwind information and a size, cuda-gdb
// stalls on such a thread. They start past the nop, since an unwinder looks one byte back.
// A thread may also return here from the driver, so its result is set aside; see driver_calls.py.
asm(R"(
  .pushsection .text
  .type gpudiff_park, @function
gpudiff_park:
  .cfi_startproc
  .cfi_undefined rip
  nop
  mov %rax, %rdi
1:
  mov $34, %eax  # pause
  syscall
  jmp 1b
  .cfi_endproc
  .size gpudiff_park, . - gpudiff_park
  .popsection
)");
extern "C" __attribute__((visibility("hidden"))) const char gpudiff_park[];

namespace gpudiff {
namespace {

std::atomic<uint64_t> last_answered;
int answered_event = -1;

// libc's wrappers would change errno, and are points of cancellation.
long raw_syscall(long number, long first, long second, long third) {
  register long fourth asm("r10") = 0;
  asm volatile("syscall"
               : "+a"(number)
               : "D"(first), "S"(second), "d"(third), "r"(fourth)
               : "rcx", "r11", "memory");
  return number;
}

// The one function that the debugger calls, on a thread of the user's, so that ours can run. It takes no
// lock, since the thread may be stopped anywhere. It uses ppoll because a futex or nanosleep would replace
// the kernel's record of the thread's own interrupted sleep.
int wait_for_answer(uint64_t request, int milliseconds) {
  // If the answer is already made, this call is only to let ZeroMQ finish sending it.
  const bool flushing = last_answered == request;
  timespec left =
      flushing ? timespec{0, 200'000} : timespec{milliseconds / 1000, milliseconds % 1000 * 1'000'000L};
  pollfd event{flushing ? -1 : answered_event, POLLIN, 0};
  while (raw_syscall(SYS_ppoll, reinterpret_cast<long>(&event), 1, reinterpret_cast<long>(&left)) > 0) {
    uint64_t count = 0;
    const bool drained =
        raw_syscall(SYS_read, answered_event, reinterpret_cast<long>(&count), sizeof count) > 0;
    if (!drained || last_answered == request) break;
  }
  return last_answered == request;
}

cuda::CreatedContexts created_contexts(const gpudiff_table& table) {
  cuda::CreatedContexts contexts;
  for (uint64_t handle : table.contexts) {
    if (handle) contexts.push_back(reinterpret_cast<CUcontext>(handle));
  }
  return contexts;
}

class Helper {
 public:
  Helper(gpudiff_table& table, const std::string& path)
      : table_(table),
        exporter_({[&table] { return __atomic_load_n(&table.captures, __ATOMIC_SEQ_CST) > 0; },
                   [&table] { return created_contexts(table); }}),
        service_(
            path, [this](const wire::Message& request) { return handle(request); },
            [](const wire::Message& reply) {
              const Json& id = reply.head.at("reply_to");
              if (id.is_number_unsigned()) last_answered = id.get<uint64_t>();
              eventfd_write(answered_event, 1);
            }) {}

 private:
  wire::Handlers make_handlers() {
    using namespace protocol;
    wire::Handlers handlers;
    handlers.on<Describe>([this](const Describe& it) { return exporter_.describe(it); });
    handlers.on<FindSymbol>(
        [this](const FindSymbol& it) { return SymbolAddress{resolve_symbol(it.shadow)}; });
    handlers.on<Read>(
        [this](const Read& it, const wire::Message& message) { return exporter_.read(it, message); });
    handlers.on<Stage>([this](const Stage& it) { return exporter_.stage(it); });
    handlers.on<Status>([](const Status&) { return Resources{cuda::live_counts()}; });
    handlers.on<Unstage>([this](const Unstage& it) {
      exporter_.unstage(it.slot);
      return Done{};
    });
    return handlers;
  }

  std::optional<wire::Message> handle(const wire::Message& request) {
    table_.service_thread = pthread_self();
    // A request that the debugger has given up on may arrive when the program is running again.
    const std::chrono::duration<double> now = std::chrono::steady_clock::now().time_since_epoch();
    if (request.head.value("expires", HUGE_VAL) < now.count()) throw Error("the request has expired");
    return handlers_.answer(request);
  }

  // In host code a __device__ variable's name means a placeholder, which only the runtime can translate.
  uint64_t resolve_symbol(uint64_t shadow) const {
    std::vector<cuda::ContextPtr> active = cuda::live_contexts();
    if (active.empty()) active = cuda::live_contexts(created_contexts(table_));
    if (active.size() != 1 || !table_.symbol_resolver) {
      throw Error(active.empty() ? "the program has not started to use a GPU"
                                 : "each context in use has its own copy");
    }
    cuda::relax_capture_mode();
    const cuda::Current current(active[0]);
    uint64_t address = 0;
    const int status =
        reinterpret_cast<int (*)(uint64_t*, uint64_t)>(table_.symbol_resolver)(&address, shadow);
    if (status != 0) throw Error("cudaGetSymbolAddress failed with error " + std::to_string(status));
    return address;
  }

  gpudiff_table& table_;
  Exporter exporter_;
  const wire::Handlers handlers_ = make_handlers();
  wire::Service service_;
};

}  // namespace
}  // namespace gpudiff

extern "C" __attribute__((visibility("default"))) void gpudiff_helper_start(gpudiff_table* table) noexcept {
  using namespace gpudiff;
  // Our threads inherit this floating-point environment, so the program's traps do not fire in them.
  const ThreadStateKept kept;
  try {
    answered_event = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (answered_event < 0) throw_errno("cannot make an eventfd");
    // Now, while the loader's lock is free: later the program may be stopped with it taken.
    cuda::driver();
    cuda::current_context();
    table->pageable_access = cuda::has_pageable_access();
    const std::string path = wire::socket_path("program-" + std::to_string(getpid()));
    [[maybe_unused]] static const Helper* const helper = new Helper(*table, path);
    snprintf(table->endpoint, sizeof table->endpoint, "%s", path.c_str());
    table->endpoint_descriptor = open(path.c_str(), O_PATH | O_CLOEXEC);
    table->park_function = reinterpret_cast<uint64_t>(gpudiff_park) + 1;
    table->wait_function = reinterpret_cast<uint64_t>(&wait_for_answer);
  } catch (const std::exception& error) {
    snprintf(table->failure, sizeof table->failure, "%s", error.what());
  }
}
