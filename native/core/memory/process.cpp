#include "core/memory/process.hpp"

#include <fcntl.h>
#include <sys/uio.h>
#include <unistd.h>

#include <array>
#include <climits>

#include "core/base/descriptor.hpp"
#include "core/base/error.hpp"
#include "core/base/parallel.hpp"
#include "core/base/text.hpp"

namespace gpudiff {
namespace {

// False also where a sandbox forbids the call, and for some of a device driver's mappings.
bool kernel_can_map(uint64_t address) {
  char byte = 0;
  const iovec here{&byte, 1};
  const iovec there{reinterpret_cast<void*>(address), 1};
  return process_vm_readv(getpid(), &here, 1, &there, 1, 0) == 1;
}

bool can_load(uint64_t address) {
  if (kernel_can_map(address)) return true;
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw_errno("cannot make a pipe");
  const Descriptor output(ends[0]);
  const Descriptor input(ends[1]);
  return write(input.get(), reinterpret_cast<const void*>(address), 1) == 1;
}

}  // namespace

void read_process(pid_t pid, const Gather& source, std::byte* output) {
  const uint64_t total = source.bytes();
  const size_t workers = workers_for(total);
  run_parallel(workers, [&](size_t worker) {
    uint64_t done = share_start(total, worker, workers);
    std::vector<iovec> runs;
    iovec batch{output + done, 0};
    const auto flush = [&] {
      const ssize_t got = runs.empty() ? 0 : process_vm_readv(pid, &batch, 1, runs.data(), runs.size(), 0);
      if (got >= 0 && static_cast<size_t>(got) != batch.iov_len) errno = EFAULT;
      if (static_cast<size_t>(got) != batch.iov_len)
        throw_errno("cannot read the program's memory near " + hex_address(source.address));
      done += batch.iov_len;
      batch = {output + done, 0};
      runs.clear();
    };
    source.for_each_run(done, share_start(total, worker + 1, workers),
                        [&](uint64_t address, uint64_t, uint64_t size) {
                          runs.push_back({reinterpret_cast<void*>(address), size});
                          batch.iov_len += size;
                          if (runs.size() == IOV_MAX) flush();
                        });
    flush();
  });
}

void read_own_memory(const Gather& source, std::byte* output) {
  if (!kernel_can_map(source.address) && is_readable(source.span()))
    return gather_here(source, output, workers_for(source.bytes()));
  try {
    read_process(getpid(), source, output);
  } catch (const Error&) {
    throw Error("the reference's array was freed or resized while it was in use. Compare again.");
  }
}

bool is_readable(const Span& span) { return can_load(span.begin) && can_load(span.end - 1); }

}  // namespace gpudiff
