#include "inferior/preload/allocations.hpp"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstring>
#include <span>

#include "inferior/preload/lookup.hpp"
#include "inferior/preload/storage.hpp"

namespace gpudiff::preload {
namespace {

// Freed rows stay for a while, so that a dangling pointer can be named as one.
constexpr uint64_t kFreedRowsKept = 2048;
// cuda-gdb prints a warning for each failed export, so where none succeeds the attempts end.
constexpr int kExportAttempts = 4;

uint64_t freed_rows;
uint64_t last_serial;

gpudiff_table* table_to_keep() {
  gpudiff_table* table = the_table();
  return table && pthread_self() != table->service_thread ? table : nullptr;
}

std::span<gpudiff_row> rows_of(gpudiff_table& table) { return {table.rows, table.rows_used}; }

unsigned size_class_of(const gpudiff_row& row) {
  return std::min<unsigned>(std::bit_width(row.size - 1), 63);
}

uint32_t& bucket_of(gpudiff_table& table, uint64_t base, unsigned size_class) {
  return table.buckets[gpudiff_bucket(size_class, base >> size_class)];
}

void add_to_index(gpudiff_table& table, gpudiff_row& row) {
  uint32_t& first = bucket_of(table, row.base, size_class_of(row));
  row.next = first;
  first = &row - table.rows + 1;
  table.size_classes |= uint64_t{1} << size_class_of(row);
}

void remove_from_index(gpudiff_table& table, const gpudiff_row& row) {
  uint32_t* link = &bucket_of(table, row.base, size_class_of(row));
  while (&table.rows[*link - 1] != &row) link = &table.rows[*link - 1].next;
  *link = row.next;
}

// No two rows have the same base.
gpudiff_row* row_with_base(gpudiff_table& table, uint64_t base) {
  for (uint64_t classes = table.size_classes; classes != 0; classes &= classes - 1) {
    for (uint32_t at = bucket_of(table, base, std::countr_zero(classes)); at != 0;
         at = table.rows[at - 1].next) {
      if (table.rows[at - 1].base == base) return &table.rows[at - 1];
    }
  }
  return nullptr;
}

void set_state(gpudiff_row& row, gpudiff_state state) {
  freed_rows += int{state == GPUDIFF_FREED} - int{row.state == GPUDIFF_FREED};
  row.state = state;
}

void drop_freed_rows(gpudiff_table& table) {
  memset(table.buckets, 0, sizeof table.buckets);
  table.size_classes = 0;
  uint64_t kept = 0;
  for (const gpudiff_row& row : rows_of(table)) {
    if (row.state != GPUDIFF_FREED) add_to_index(table, table.rows[kept++] = row);
  }
  table.rows_used = kept;
  freed_rows = 0;
}

// A row that is not in the index, or null if the table is full.
gpudiff_row* vacant_row(gpudiff_table& table, uint64_t base) {
  if (gpudiff_row* earlier = row_with_base(table, base)) {
    remove_from_index(table, *earlier);
    set_state(*earlier, GPUDIFF_LIVE);
    return earlier;
  }
  const bool is_full = table.rows_used == GPUDIFF_TABLE_ROWS;
  if (freed_rows > kFreedRowsKept + (is_full ? 0 : table.rows_used / 2)) drop_freed_rows(table);
  return table.rows_used < GPUDIFF_TABLE_ROWS ? &table.rows[table.rows_used++] : nullptr;
}

// A size is given only by cuMemUnmap, which may cover several mappings.
template <class Visit>
void for_rows_at(gpudiff_table& table, uint64_t base, uint64_t size, const Visit& visit) {
  for (uint64_t at = base; gpudiff_row* row = row_with_base(table, at);) {
    visit(*row);
    at += row->size;
    if (at - base >= size) break;
  }
}

// Now, since at a stop inside a kernel the driver cannot be asked.
void export_handle(gpudiff_row& row) {
  static std::atomic<int> failures;
  static std::atomic<bool> has_worked;
  if (!has_worked && failures >= kExportAttempts) return;
  row.has_handle =
      GPUDIFF_DRIVER_CALL(cuIpcGetMemHandle, reinterpret_cast<CUipcMemHandle*>(row.handle), row.base);
  if (row.has_handle) {
    has_worked = true;
  } else {
    ++failures;
  }
}

void ask_driver(const gpudiff_table& table, gpudiff_row& row) {
  CUcontext context = nullptr;
  CUdevice device = 0;
  if (!GPUDIFF_DRIVER_CALL(cuCtxGetCurrent, &context) || !context ||
      !GPUDIFF_DRIVER_CALL(cuCtxGetDevice, &device))
    return;
  if (is_created_context(table, context)) row.context = reinterpret_cast<uint64_t>(context);
  row.device = device;
  static __thread __attribute__((tls_model("initial-exec"))) CUdevice last_device = -1;
  static __thread __attribute__((tls_model("initial-exec"))) CUuuid uuid;
  if (device != last_device && !GPUDIFF_DRIVER_CALL(cuDeviceGetUuid_v2, &uuid, device)) return;
  last_device = device;
  memcpy(row.gpu, &uuid, sizeof row.gpu);
  if (row.kind == GPUDIFF_DEVICE) export_handle(row);
}

template <class IsOwned>
void free_rows(const IsOwned& is_owned) {
  gpudiff_table* table = the_table();
  if (!table) return;
  const Writing writing(*table);
  for (gpudiff_row& row : rows_of(*table)) {
    const bool outlives_context = row.kind == GPUDIFF_POOL || row.kind == GPUDIFF_VMM;
    if (!outlives_context && is_owned(row)) set_state(row, GPUDIFF_FREED);
  }
}

}  // namespace

void record(uint64_t base, uint64_t size, gpudiff_kind kind, uint64_t capture) {
  gpudiff_table* table = table_to_keep();
  if (!table || size == 0) return;
  gpudiff_row row{};
  row.base = base;
  row.size = size;
  row.capture = capture;
  row.kind = kind;
  row.state = GPUDIFF_LIVE;
  ask_driver(*table, row);

  const Writing writing(*table);
  row.serial = ++last_serial;
  if (gpudiff_row* place = vacant_row(*table, base)) {
    add_to_index(*table, *place = row);
  } else {
    table->overflowed = 1;
  }
}

uint64_t begin_free(uint64_t base, uint64_t size) {
  gpudiff_table* table = table_to_keep();
  if (!table) return 0;
  const Writing writing(*table);
  for_rows_at(*table, base, size, [](gpudiff_row& row) {
    if (row.state != GPUDIFF_FREED) set_state(row, GPUDIFF_FREEING);
  });
  return last_serial;
}

void end_free(uint64_t base, uint64_t size, uint64_t ticket, bool freed, uint64_t capture) {
  gpudiff_table* table = table_to_keep();
  if (!table) return;
  const Writing writing(*table);
  for_rows_at(*table, base, size, [&](gpudiff_row& row) {
    if (row.state != GPUDIFF_FREEING || row.serial > ticket) return;
    // What one graph both allocates and frees never exists outside it.
    const bool is_deferred = capture != 0 && capture != row.capture;
    const gpudiff_state gone = is_deferred ? GPUDIFF_FREED_BY_GRAPH : GPUDIFF_FREED;
    set_state(row, freed ? gone : GPUDIFF_LIVE);
  });
}

void free_rows_of_context(CUcontext context) {
  free_rows([&](const gpudiff_row& row) { return row.context == reinterpret_cast<uint64_t>(context); });
}

void free_rows_of_primary(CUdevice device) {
  free_rows([&](const gpudiff_row& row) { return row.context == 0 && row.device == device; });
}

}  // namespace gpudiff::preload
