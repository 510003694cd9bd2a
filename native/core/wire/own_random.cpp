#include "core/wire/own_random.hpp"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <unistd.h>
#include <zmq.h>

#include <array>
#include <cstdlib>
#include <map>
#include <mutex>
#include <span>
#include <string>
#include <string_view>

#include "core/base/error.hpp"
#include "core/base/threads.hpp"

namespace gpudiff::wire {
namespace {

// By name, so that several of our libraries in one process agree. ZeroMQ draws when a listening socket is
// made, which is on a service's thread, and on its own thread when a connection is lost.
bool is_our_thread() {
  std::array<char, 16> buffer{};
  prctl(PR_GET_NAME, buffer.data());
  const std::string_view name(buffer.data());
  return name == kThreadName || name.starts_with(std::to_string(kZmqThreadPrefix) + "/");
}

int draw() {
  if (!is_our_thread()) return rand();
  unsigned number = 0;
  (void)!getrandom(&number, sizeof number, GRND_NONBLOCK);
  return static_cast<int>(number % RAND_MAX);
}

void seed(unsigned number) {
  if (!is_our_thread()) srand(number);
}

// The places where a loaded library keeps the addresses of the functions that it imports.
class Imports {
 public:
  explicit Imports(const link_map& library) : base_(library.l_addr) {
    for (const Elf64_Dyn* entry = library.l_ld; entry->d_tag != DT_NULL; ++entry)
      tags_[entry->d_tag] = entry->d_un.d_val;
  }

  void redirect(std::string_view name, void* replacement) {
    for (const auto& [start, size] : {std::pair{DT_JMPREL, DT_PLTRELSZ}, std::pair{DT_RELA, DT_RELASZ}}) {
      for (const Elf64_Rela& entry : std::span(at<Elf64_Rela>(start), tags_[size] / sizeof(Elf64_Rela))) {
        const auto type = ELF64_R_TYPE(entry.r_info);
        if (type != R_X86_64_JUMP_SLOT && type != R_X86_64_GLOB_DAT) continue;
        if (at<char>(DT_STRTAB) + at<Elf64_Sym>(DT_SYMTAB)[ELF64_R_SYM(entry.r_info)].st_name == name)
          overwrite(base_ + entry.r_offset, replacement);
      }
    }
  }

 private:
  // glibc has made these addresses absolute.
  template <class T>
  const T* at(Elf64_Sxword tag) {
    return reinterpret_cast<const T*>(tags_[tag]);
  }

  // The page stays writable: it may also hold the library's variables.
  static void overwrite(uint64_t place, void* function) {
    const uint64_t page_size = getpagesize();
    if (mprotect(reinterpret_cast<void*>(place / page_size * page_size), page_size, PROT_READ | PROT_WRITE) !=
        0)
      throw_errno("cannot keep ZeroMQ from changing the program's rand()");
    __atomic_store_n(reinterpret_cast<void**>(place), function, __ATOMIC_SEQ_CST);
  }

  uint64_t base_;
  std::map<Elf64_Sxword, uint64_t> tags_;
};

void redirect_rand() {
  // A string in the library itself. The address of one of its functions may be a stub in the executable.
  Dl_info unused{};
  void* library = nullptr;
  if (!dladdr1(zmq_strerror(ETERM), &unused, &library, RTLD_DL_LINKMAP)) return;
  Imports imports(*static_cast<const link_map*>(library));
  imports.redirect("rand", reinterpret_cast<void*>(draw));
  imports.redirect("srand", reinterpret_cast<void*>(seed));
}

}  // namespace

void keep_zeromq_from_rand() {
  static std::once_flag once;
  std::call_once(once, redirect_rand);
}

}  // namespace gpudiff::wire
