#include "core/memory/window.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <bit>
#include <filesystem>
#include <list>
#include <mutex>
#include <random>

#include "core/base/text.hpp"

namespace gpudiff {
namespace {

struct Pool {
  static constexpr size_t kMostIdle = 2;  // One for each side.
  std::mutex mutex;
  std::list<std::unique_ptr<Window>> idle;
};

Pool& pool() {
  static Pool* const never_destroyed = new Pool;
  return *never_destroyed;
}

void give_back(Window* lent) {
  std::unique_ptr<Window> window(lent);
  if (window->spoiled()) return;
  const std::scoped_lock lock(pool().mutex);
  pool().idle.push_back(std::move(window));
  pool().idle.sort([](const auto& a, const auto& b) { return a->size() < b->size(); });
  if (pool().idle.size() > Pool::kMostIdle) pool().idle.pop_front();
}

}  // namespace

Window::Window(size_t size) : size_(std::max<size_t>(size, 1)) {
  std::random_device random;
  name_.token = "gpudiff-" + std::to_string(random()) + "-" + std::to_string(random());
  file_ = Descriptor(memfd_create(name_.token.c_str(), MFD_CLOEXEC));
  if (!file_ || ftruncate(file_.get(), static_cast<off_t>(size_)) != 0) {
    throw_errno("cannot get shared memory");
  }
  name_.path = "/proc/" + std::to_string(getpid()) + "/fd/" + std::to_string(file_.get());
  map();
}

Window::Window(Descriptor file, size_t size) : file_(std::move(file)), size_(size) { map(); }

void Window::map() {
  void* mapped = mmap(nullptr, size_, PROT_READ | PROT_WRITE, MAP_SHARED, file_.get(), 0);
  if (mapped == MAP_FAILED) throw_errno("cannot map " + counted(size_, "byte") + " of shared memory");
  data_ = static_cast<std::byte*>(mapped);
}

Window::~Window() {
  pinning_.reset();
  munmap(data_, size_);
}

void Window::pin(const cuda::ContextPtr& context) {
  try {
    if (!pinning_) pinning_.emplace(context, data_, size_);
  } catch (const cuda::Failure&) {
    return;
  }
}

std::shared_ptr<Window> reach_window(const WindowName& name, size_t size) {
  // O_PATH opens nothing, so the check comes before any effect and holds for what is then opened.
  const Descriptor handle(open(name.path.c_str(), O_PATH | O_CLOEXEC));
  const std::string held = "/proc/self/fd/" + std::to_string(handle.get());
  std::error_code missing;
  if (std::filesystem::read_symlink(held, missing) != "/memfd:" + name.token + " (deleted)") return nullptr;
  Descriptor file(open(held.c_str(), O_RDWR | O_CLOEXEC));
  struct stat status {};
  if (!file || fstat(file.get(), &status) != 0 || static_cast<size_t>(status.st_size) < size) return nullptr;
  return std::make_shared<Window>(std::move(file), size);
}

std::shared_ptr<Window> borrow_window(size_t size) {
  const std::scoped_lock lock(pool().mutex);
  auto& idle = pool().idle;
  const auto fitting = std::ranges::find_if(idle, [&](const auto& window) { return window->size() >= size; });
  if (fitting == idle.end()) return {new Window(std::bit_ceil(std::max<size_t>(size, 1 << 16))), give_back};
  std::shared_ptr<Window> lent(fitting->release(), give_back);
  idle.erase(fitting);
  return lent;
}

void drop_idle_windows() {
  const std::scoped_lock lock(pool().mutex);
  pool().idle.clear();
}

}  // namespace gpudiff
