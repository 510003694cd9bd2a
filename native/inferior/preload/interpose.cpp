// Puts the hooks in the program's way, however it finds the driver's functions: by linking, by dlsym, or by
// cuGetProcAddress, as the statically linked CUDA runtime does.
#include <dlfcn.h>

#include <cstring>
#include <span>

#include "inferior/preload/hook.hpp"

// The plain name is a symbol too, with the older parameters.
#undef cuGetProcAddress

namespace gpudiff::preload {

// The linker defines these, at the ends of the section.
extern const Hook kFirstHook[] asm("__start_gpudiff_hooks") __attribute__((visibility("hidden")));
extern const Hook kEndOfHooks[] asm("__stop_gpudiff_hooks") __attribute__((visibility("hidden")));

namespace {

std::span<const Hook> hooks() { return {kFirstHook, kEndOfHooks}; }

const Hook* hook_with_symbol(const char* symbol) {
  if (!symbol || symbol[0] != 'c' || symbol[1] != 'u') return nullptr;
  for (const Hook& hook : hooks()) {
    if (strcmp(hook.symbol, symbol) == 0) return &hook;
  }
  return nullptr;
}

bool is_per_thread(const Hook& hook) { return strstr(hook.symbol, "_ptsz") || strstr(hook.symbol, "_ptds"); }

// The newest form that a program of this version can mean.
const Hook* hook_with_name(const char* name, int version, bool per_thread) {
  const Hook* chosen = nullptr;
  for (const Hook& hook : hooks()) {
    if (strcmp(hook.name, name) != 0 || hook.since > version || (is_per_thread(hook) && !per_thread))
      continue;
    if (!chosen || hook.since > chosen->since || (hook.since == chosen->since && is_per_thread(hook)))
      chosen = &hook;
  }
  return chosen;
}

// Only a function that is the very one we know is replaced: a later CUDA may give a name other parameters.
void replace_entry_point(const char* name, void** function, int version, cuuint64_t flags) {
  const Hook* chosen =
      hook_with_name(name, version, (flags & CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM) != 0);
  if (!chosen) return;
  const auto look_up =
      reinterpret_cast<Real<const char*, void**, int, cuuint64_t>>(in_driver("cuGetProcAddress"));
  void* known = nullptr;
  const bool is_known =
      version == chosen->since ||
      (look_up && look_up(name, &known, chosen->since, flags) == CUDA_SUCCESS && known == *function);
  if (is_known) *function = chosen->replacement();
}

template <class... Rest>
CUresult on_get_proc_address(Real<const char*, void**, int, cuuint64_t, Rest...> real, const char* name,
                             void** function, int version, cuuint64_t flags, Rest... rest) {
  const CUresult result = real(name, function, version, flags, rest...);
  if (result == CUDA_SUCCESS && function && *function) replace_entry_point(name, function, version, flags);
  return result;
}

#define HOOKS(X)                                                                                            \
  X(cuGetProcAddress, "cuGetProcAddress", 11030, on_get_proc_address, const char*, void**, int, cuuint64_t) \
  X(cuGetProcAddress_v2, "cuGetProcAddress", 12000, on_get_proc_address, const char*, void**, int,          \
    cuuint64_t, CUdriverProcAddressQueryResult*)
GPUDIFF_DEFINE_HOOKS(HOOKS);

bool is_ours(const void* function) {
  Dl_info theirs{};
  Dl_info ours{};
  return dladdr(function, &theirs) && dladdr(hooks().data(), &ours) && theirs.dli_fbase == ours.dli_fbase;
}

void* dlsym_of_hooked(void* library, const char* symbol) {
  void* drivers = in_driver(symbol);
  void* found = next_dlsym()(library, symbol);
  // Without a driver, our own export must not pass for one.
  if (found && !drivers && is_ours(found)) found = next_dlsym()(RTLD_NEXT, symbol);
  return found && found == drivers ? hook_with_symbol(symbol)->replacement() : found;
}

}  // namespace

void* real_function(const char* symbol, bool linked) {
  void* next = linked ? next_dlsym()(RTLD_NEXT, symbol) : nullptr;
  return next ? next : in_driver(symbol);
}

extern "C" __attribute__((used)) Dlsym gpudiff_choose_dlsym(void* library, const char* symbol) {
  return library != RTLD_NEXT && hook_with_symbol(symbol) ? dlsym_of_hooked : next_dlsym();
}

}  // namespace gpudiff::preload

// What dlsym finds depends on who calls it, which it reads from the return address. So ours ends in a jump.
asm(R"(
  .pushsection .text
  .globl dlsym
  .type dlsym, @function
dlsym:
  .cfi_startproc
  endbr64
  sub $24, %rsp
  .cfi_adjust_cfa_offset 24
  mov %rdi, (%rsp)
  mov %rsi, 8(%rsp)
  call gpudiff_choose_dlsym
  mov (%rsp), %rdi
  mov 8(%rsp), %rsi
  add $24, %rsp
  .cfi_adjust_cfa_offset -24
  jmp *%rax
  .cfi_endproc
  .size dlsym, . - dlsym
  .popsection
)");
