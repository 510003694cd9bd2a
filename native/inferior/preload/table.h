/* What the preloaded library shares with the helper and, as plain memory, with the debugger.
 * gdbplugin/gpudiff_gdb/program/table_layout.py has the same fields, and a test compares the two. Raise the
 * version with any change. */
#pragma once

#include <stdint.h>

#define GPUDIFF_TABLE_VERSION 2
/* The name of its mapping, so that the debugger finds it without symbols. */
#define GPUDIFF_TABLE_NAME "gpudiff-table"
#define GPUDIFF_TABLE_ROWS (1 << 18)
#define GPUDIFF_TABLE_BUCKET_BITS 18
#define GPUDIFF_TABLE_CONTEXTS 256

enum gpudiff_kind { GPUDIFF_DEVICE, GPUDIFF_POOL, GPUDIFF_VMM, GPUDIFF_MANAGED, GPUDIFF_PINNED };
/* GPUDIFF_FREED_BY_GRAPH: a captured graph frees it, and may or may not have run. */
enum gpudiff_state { GPUDIFF_FREED, GPUDIFF_LIVE, GPUDIFF_FREEING, GPUDIFF_FREED_BY_GRAPH };

struct gpudiff_row {
  uint64_t base;
  uint64_t size;
  uint64_t serial;  /* Rises with each allocation. */
  uint64_t context; /* The created context that owns it. Zero stands for the GPU's primary one. */
  uint64_t capture; /* The number of the graph capture that allocated it, or zero. */
  uint8_t gpu[16];
  uint8_t handle[64];
  uint32_t next; /* In its bucket: a row's index plus one, or zero. */
  uint8_t has_handle;
  uint8_t kind;
  uint8_t state;
  uint8_t device;
};

struct gpudiff_table {
  uint32_t version;
  int32_t pid;
  uint8_t from_start;          /* Not attached late, so graph captures and contexts are known. */
  uint8_t overflowed;          /* Some allocations are not listed. */
  uint8_t contexts_overflowed; /* Some contexts are not listed. */
  uint8_t writing;             /* The rows cannot be trusted at this instant. */
  uint8_t pageable_access;     /* Kernels can write ordinary host memory. */
  int32_t captures;
  int32_t endpoint_descriptor; /* Leads to the helper's socket even if its file has been removed. */
  uint64_t rows_used;
  uint64_t size_classes;    /* A bit for each class that some row has. */
  uint64_t wait_function;   /* int (uint64_t request, int milliseconds). Zero until the helper serves. */
  uint64_t park_function;   /* Where the user's threads idle during that call. */
  uint64_t symbol_resolver; /* The program's cudaGetSymbolAddress. The debugger writes it. */
  uint64_t service_thread;  /* Its own allocations are not the program's. */
  char endpoint[4096];
  char failure[512]; /* Why the helper did not start. */
  /* The live ones that the program made with cuCtxCreate, with zeros between. The driver can be asked for
   * the primary contexts, and a green context's work and memory count as its primary context's. */
  uint64_t contexts[GPUDIFF_TABLE_CONTEXTS];
  uint32_t buckets[1 << GPUDIFF_TABLE_BUCKET_BITS]; /* Each like a row's `next`. */
  struct gpudiff_row rows[GPUDIFF_TABLE_ROWS];
};

/* An allocation of class C has more than 2^(C-1) bytes and at most 2^C. It is filed under its class and the
 * block of 2^C bytes in which it starts. So an address is found by looking, for each class, at its own block
 * and the one before, however many allocations there are. */
static inline uint32_t gpudiff_bucket(unsigned size_class, uint64_t block) {
  return ((block * 64 + size_class) * 0x9e3779b97f4a7c15U) >> (64 - GPUDIFF_TABLE_BUCKET_BITS);
}
