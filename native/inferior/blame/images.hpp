// The code that the program has loaded, since the driver does not give it back.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "inferior/blame/workspace.hpp"
#include "inferior/launches/events.hpp"

namespace gpudiff::blame {

class Images {
 public:
  void add(const launches::ModuleLoad& load);
  void remove(void* handle);

  // A file with the image that `module`, which holds `kernel`, came from. Empty if its load was not seen.
  std::optional<std::filesystem::path> file_of(CUmodule module, const launches::Kernel& kernel,
                                               const Workspace& workspace);

 private:
  struct Image {
    void* handle;
    bool is_library;
    // The runtime's images are part of the program. Others may be freed once loaded, so they are copied.
    std::string_view resident;
    std::string copy;
    std::filesystem::path file;  // Once it is written.
  };

  Image* find(CUmodule module, const launches::Kernel& kernel);

  std::vector<Image> images_;
};

}  // namespace gpudiff::blame
