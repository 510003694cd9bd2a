#include "core/memory/local.hpp"

#include "core/base/parallel.hpp"

namespace gpudiff {
namespace {

class ConstantMemory : public LocalMemory {
 public:
  using LocalMemory::LocalMemory;
  std::string route() const override { return "number"; }
};

void read_exactly(int fd, std::byte* output, uint64_t size, uint64_t offset) {
  for (uint64_t done = 0; done < size;) {
    const ssize_t got = pread(fd, output + done, size - done, static_cast<off_t>(offset + done));
    if (got == 0) throw Error("a file was cut while it was being read. Try again when it is complete.");
    if (got < 0 && errno != EINTR) throw_errno("cannot read the file");
    done += std::max<ssize_t>(got, 0);
  }
}

}  // namespace

void FileMemory::copy(const Gather& source, Window& window) {
  const auto read = [&](uint64_t from, uint64_t to, uint64_t size) {
    read_exactly(file_->get(), window.data() + to, size, from);
  };
  source.for_each_run_in_parallel(workers_for(source.bytes()), read);
}

Array constant_array(DType dtype, const Element& value, const Shape& shape) {
  auto held = std::make_shared<const Element>(value);
  const Layout layout{reinterpret_cast<uint64_t>(held.get()), dtype, shape, Strides(shape.size(), 0)};
  return {std::make_shared<ConstantMemory>(layout, held), layout};
}

}  // namespace gpudiff
