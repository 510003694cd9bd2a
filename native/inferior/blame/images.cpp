#include "inferior/blame/images.hpp"

#include <elf.h>

#include <algorithm>
#include <cstring>
#include <ranges>

#include "inferior/launches/driver.hpp"
#include "rewriter/system.hpp"

namespace gpudiff::blame {
namespace {

// As in the toolkit's fatbinary_section.h.
struct FatbinWrapper {
  static constexpr std::string_view kMagic = "\xb1\x43\x62\x46";
  uint32_t magic;
  uint32_t version;
  const char* fatbin;
};

struct FatbinHeader {
  static constexpr std::string_view kMagic = "\x50\xed\x55\xba";
  uint32_t magic;
  uint16_t version;
  uint16_t header_size;
  uint64_t payload_size;
};

template <class Header>
Header header_of(const char* image) {
  Header header;
  memcpy(&header, image, sizeof header);
  return header;
}

bool has_magic(const char* image, std::string_view magic) {
  return strncmp(image, magic.data(), magic.size()) == 0;
}

std::string_view whole(const char* image) {
  if (has_magic(image, FatbinHeader::kMagic)) {
    const auto header = header_of<FatbinHeader>(image);
    return {image, header.header_size + header.payload_size};
  }
  if (!has_magic(image, ELFMAG)) return image;
  // A cubin ends with its tables of sections and segments.
  const auto header = header_of<Elf64_Ehdr>(image);
  return {image, std::max(header.e_shoff + uint64_t{header.e_shnum} * header.e_shentsize,
                          header.e_phoff + uint64_t{header.e_phnum} * header.e_phentsize)};
}

}  // namespace

void Images::add(const launches::ModuleLoad& load) {
  if (load.result != CUDA_SUCCESS) return;
  Image& image = images_.emplace_back(Image{load.handle, load.is_library, {}, {}, {}});
  const auto* const start = static_cast<const char*>(load.image);
  if (!start) {
    image.copy = rewriter::read_file(load.path);
  } else if (has_magic(start, FatbinWrapper::kMagic)) {
    image.resident = whole(header_of<FatbinWrapper>(start).fatbin);
  } else {
    image.copy = whole(start);
  }
}

void Images::remove(void* handle) {
  std::erase_if(images_, [&](const Image& image) { return image.handle == handle; });
}

// The newest first: a context that ends takes its modules with it unannounced, and their handles are reused.
Images::Image* Images::find(CUmodule module, const launches::Kernel& kernel) {
  for (Image& image : images_ | std::views::reverse) {
    if (image.handle == module) return &image;
  }
  // Asking a library for its module loads it, so only those with a kernel of this name are asked.
  for (Image& image : images_ | std::views::reverse) {
    auto* const library = static_cast<CUlibrary>(image.handle);
    CUkernel namesake = nullptr;
    CUmodule its_module = nullptr;
    if (image.is_library &&
        GPUDIFF_TRY(cuLibraryGetKernel, &namesake, library, kernel.symbol.c_str()) == CUDA_SUCCESS &&
        GPUDIFF_TRY(cuLibraryGetModule, &its_module, library) == CUDA_SUCCESS && its_module == module)
      return &image;
  }
  return nullptr;
}

std::optional<std::filesystem::path> Images::file_of(CUmodule module, const launches::Kernel& kernel,
                                                     const Workspace& workspace) {
  Image* const image = find(module, kernel);
  if (!image) return std::nullopt;
  if (image->file.empty())
    image->file = workspace.store(image->resident.empty() ? image->copy : image->resident);
  return image->file;
}

}  // namespace gpudiff::blame
