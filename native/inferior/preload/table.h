/* What the preloaded library shares with the helper and, as plain memory, with the debugger.
 * gdbplugin/gpudiff_gdb/program/table.py mirrors it: change both, and the version. */
#pragma once

#include <stdint.h>

#define GPUDIFF_TABLE_VERSION 1
/* The name of its mapping, so that the debugger finds it without symbols. */
#define GPUDIFF_TABLE_NAME "gpudiff-table"
#define GPUDIFF_TABLE_ROWS (1 << 18)
#define GPUDIFF_TABLE_CONTEXTS 64

enum gpudiff_kind { GPUDIFF_DEVICE, GPUDIFF_POOL, GPUDIFF_VMM, GPUDIFF_MANAGED, GPUDIFF_PINNED };
enum gpudiff_state { GPUDIFF_FREED, GPUDIFF_LIVE, GPUDIFF_FREEING };

struct gpudiff_row {
  uint64_t base;
  uint64_t size;
  uint64_t serial; /* Rises with each allocation. */
  uint64_t context;
  uint8_t gpu[16];
  uint8_t handle[64];
  uint8_t has_handle;
  uint8_t kind;
  uint8_t state;
  uint8_t unused[5];
};

struct gpudiff_table {
  uint32_t version;
  int32_t pid;
  uint8_t from_start; /* Not attached late, so graph captures are known. */
  uint8_t overflowed; /* Some allocations are not listed. */
  uint8_t writing;    /* The rows cannot be trusted at this instant. */
  uint8_t unused;
  int32_t captures;
  uint64_t rows_used;
  uint64_t wait_function;   /* int (uint64_t request, int milliseconds). Zero until the helper serves. */
  uint64_t park_function;   /* Where the user's threads idle during that call. */
  uint64_t symbol_resolver; /* The program's cudaGetSymbolAddress. The debugger writes it. */
  uint64_t service_thread;  /* Its own allocations are not the program's. */
  char endpoint[4096];
  char failure[512]; /* Why the helper did not start. */
  uint64_t contexts[GPUDIFF_TABLE_CONTEXTS];
  struct gpudiff_row rows[GPUDIFF_TABLE_ROWS];
};
