#include "inferior/preload/allocations.hpp"

#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>

#include "inferior/preload/lookup.hpp"

namespace gpudiff::preload {
namespace {

constexpr uint32_t kSlotBits = 19;
// Freed rows stay for a while, so that a dangling pointer can be named as one.
constexpr uint64_t kFreedRowsKept = 2048;

struct Storage {
  gpudiff_table table;
  uint32_t slots[1 << kSlotBits];  // Open addressing: a base's row, plus one.
  uint64_t freed_rows;
  uint64_t serial;
  bool ipc_refused;
};

Storage* storage;
pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

bool is_tracking() { return storage && pthread_self() != storage->table.service_thread; }

// The debugger reads without the lock, so it is told when the rows are in flux.
struct Writing {
  Writing() {
    pthread_mutex_lock(&mutex);
    __atomic_store_n(&storage->table.writing, 1, __ATOMIC_SEQ_CST);
  }
  ~Writing() {
    __atomic_store_n(&storage->table.writing, 0, __ATOMIC_RELEASE);
    pthread_mutex_unlock(&mutex);
  }
};

uint32_t& slot_of(uint64_t base) {
  uint32_t at = (base * 0x9e3779b97f4a7c15U) >> (64 - kSlotBits);
  while (storage->slots[at] != 0 && storage->table.rows[storage->slots[at] - 1].base != base)
    at = (at + 1) % (1 << kSlotBits);
  return storage->slots[at];
}

void set_state(gpudiff_row& row, gpudiff_state state) {
  storage->freed_rows += int{state == GPUDIFF_FREED} - int{row.state == GPUDIFF_FREED};
  row.state = state;
}

void drop_freed_rows() {
  gpudiff_table& table = storage->table;
  memset(storage->slots, 0, sizeof storage->slots);
  uint64_t kept = 0;
  for (uint64_t i = 0; i < table.rows_used; ++i) {
    if (table.rows[i].state == GPUDIFF_FREED) continue;
    table.rows[kept] = table.rows[i];
    slot_of(table.rows[kept].base) = kept + 1;
    ++kept;
  }
  table.rows_used = kept;
  storage->freed_rows = 0;
}

// A size is given only by cuMemUnmap, which may cover several mappings.
template <class Visit>
void for_rows_at(uint64_t base, uint64_t size, const Visit& visit) {
  for (uint64_t at = base; const uint32_t slot = slot_of(at);) {
    gpudiff_row& row = storage->table.rows[slot - 1];
    visit(row);
    at += row.size;
    if (at - base >= size) break;
  }
}

void note_context(uint64_t context) {
  uint64_t* vacant = nullptr;
  for (uint64_t& known : storage->table.contexts) {
    if (known == context) return;
    if (known == 0 && !vacant) vacant = &known;
  }
  if (vacant) *vacant = context;
}

// Exported now, since at a stop inside a kernel the driver cannot be asked.
void ask_driver(gpudiff_row& row) {
  CUcontext context = nullptr;
  CUdevice device = 0;
  if (!GPUDIFF_DRIVER_CALL(cuCtxGetCurrent, &context) || !context ||
      !GPUDIFF_DRIVER_CALL(cuCtxGetDevice, &device))
    return;
  // Pools and mappings outlive the context that made them.
  if (row.kind != GPUDIFF_POOL && row.kind != GPUDIFF_VMM) row.context = reinterpret_cast<uint64_t>(context);
  static __thread __attribute__((tls_model("initial-exec"))) CUdevice last_device = -1;
  static __thread __attribute__((tls_model("initial-exec"))) CUuuid uuid;
  if (device != last_device && !GPUDIFF_DRIVER_CALL(cuDeviceGetUuid_v2, &uuid, device)) return;
  last_device = device;
  memcpy(row.gpu, &uuid, sizeof row.gpu);
  if (row.kind != GPUDIFF_DEVICE || storage->ipc_refused) return;
  row.has_handle =
      GPUDIFF_DRIVER_CALL(cuIpcGetMemHandle, reinterpret_cast<CUipcMemHandle*>(row.handle), row.base);
  // cuda-gdb would print a warning for each further failure.
  storage->ipc_refused = !row.has_handle;
}

}  // namespace

gpudiff_table* create_table() {
  pthread_mutex_lock(&mutex);
  gpudiff_table* created = nullptr;
  const int file = storage ? -1 : memfd_create(GPUDIFF_TABLE_NAME, MFD_CLOEXEC);
  if (file >= 0 && ftruncate(file, sizeof(Storage)) == 0) {
    void* mapped =
        mmap(nullptr, sizeof(Storage), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE, file, 0);
    if (mapped != MAP_FAILED) {
      // It would add 30 MB of zeros to every core dump.
      madvise(mapped, sizeof(Storage), MADV_DONTDUMP);
      created = &static_cast<Storage*>(mapped)->table;
      created->version = GPUDIFF_TABLE_VERSION;
      created->pid = getpid();
      storage = static_cast<Storage*>(mapped);
      // A child of fork cannot use CUDA, and might find the lock taken.
      pthread_atfork(nullptr, nullptr, [] { storage = nullptr; });
    }
  }
  if (file >= 0) close(file);
  pthread_mutex_unlock(&mutex);
  return created;
}

void record(uint64_t base, uint64_t size, gpudiff_kind kind) {
  if (!is_tracking() || size == 0) return;
  gpudiff_row row{};
  row.base = base;
  row.size = size;
  row.kind = kind;
  row.state = GPUDIFF_LIVE;
  ask_driver(row);

  const Writing writing;
  gpudiff_table& table = storage->table;
  const bool crowded = storage->freed_rows > kFreedRowsKept + table.rows_used / 2;
  if (crowded || (table.rows_used == GPUDIFF_TABLE_ROWS && storage->freed_rows > kFreedRowsKept))
    drop_freed_rows();
  uint32_t& slot = slot_of(base);
  if (slot != 0) {
    set_state(table.rows[slot - 1], GPUDIFF_LIVE);
  } else if (table.rows_used < GPUDIFF_TABLE_ROWS) {
    slot = ++table.rows_used;
  } else {
    table.overflowed = 1;
    return;
  }
  row.serial = ++storage->serial;
  table.rows[slot - 1] = row;
  if (row.context) note_context(row.context);
}

uint64_t begin_free(uint64_t base, uint64_t size) {
  if (!is_tracking()) return 0;
  const Writing writing;
  for_rows_at(base, size, [](gpudiff_row& row) {
    if (row.state == GPUDIFF_LIVE) set_state(row, GPUDIFF_FREEING);
  });
  return storage->serial;
}

void end_free(uint64_t base, uint64_t size, uint64_t ticket, bool freed) {
  if (!is_tracking()) return;
  const Writing writing;
  for_rows_at(base, size, [&](gpudiff_row& row) {
    if (row.state == GPUDIFF_FREEING && row.serial <= ticket)
      set_state(row, freed ? GPUDIFF_FREED : GPUDIFF_LIVE);
  });
}

void forget_context(CUcontext context) {
  if (!storage || !context) return;
  const Writing writing;
  gpudiff_table& table = storage->table;
  const auto gone = reinterpret_cast<uint64_t>(context);
  for (uint64_t i = 0; i < table.rows_used; ++i) {
    if (table.rows[i].context == gone) set_state(table.rows[i], GPUDIFF_FREED);
  }
  for (uint64_t& known : table.contexts) {
    if (known == gone) known = 0;
  }
}

void count_capture(int change) {
  if (storage) __atomic_add_fetch(&storage->table.captures, change, __ATOMIC_SEQ_CST);
}

}  // namespace gpudiff::preload
