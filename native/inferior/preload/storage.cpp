#include "inferior/preload/storage.hpp"

#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <iterator>

namespace gpudiff::preload {
namespace {

gpudiff_table* table;
pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

gpudiff_table* map_table() {
  const int file = memfd_create(GPUDIFF_TABLE_NAME, MFD_CLOEXEC);
  if (file < 0) return nullptr;
  void* mapped =
      ftruncate(file, sizeof(gpudiff_table)) == 0
          ? mmap(nullptr, sizeof(gpudiff_table), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE, file, 0)
          : MAP_FAILED;
  close(file);
  if (mapped == MAP_FAILED) return nullptr;
  // It would add 30 MB of zeros to every core dump.
  madvise(mapped, sizeof(gpudiff_table), MADV_DONTDUMP);
  return static_cast<gpudiff_table*>(mapped);
}

}  // namespace

gpudiff_table* create_table() {
  pthread_mutex_lock(&mutex);
  gpudiff_table* created = table ? nullptr : map_table();
  if (created) {
    created->version = GPUDIFF_TABLE_VERSION;
    created->pid = getpid();
    table = created;
    // A child of fork cannot use CUDA, and might find the lock taken.
    pthread_atfork(nullptr, nullptr, [] { table = nullptr; });
  }
  pthread_mutex_unlock(&mutex);
  return created;
}

gpudiff_table* the_table() { return table; }

bool is_created_context(const gpudiff_table& table, CUcontext context) {
  return context &&
         std::ranges::find(table.contexts, reinterpret_cast<uint64_t>(context)) != std::end(table.contexts);
}

Writing::Writing(gpudiff_table& table) : table_(table) {
  pthread_mutex_lock(&mutex);
  __atomic_store_n(&table_.writing, 1, __ATOMIC_SEQ_CST);
}

Writing::~Writing() {
  __atomic_store_n(&table_.writing, 0, __ATOMIC_RELEASE);
  pthread_mutex_unlock(&mutex);
}

}  // namespace gpudiff::preload
