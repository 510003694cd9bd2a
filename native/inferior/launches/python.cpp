// Taking the GIL inside a driver call could deadlock with a library's own lock. It is not needed, since a
// thread's own frames stand still while it is in a call. But Python's functions for walking frames allocate,
// so the links are read directly, and only those functions are called that merely read.
#include "inferior/launches/python.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <string_view>

namespace gpudiff::launches {
namespace {

constexpr int kAbsent = -1;

// Offsets in one minor version's structures, on x86-64.
struct Layout {
  int minor;
  int thread_frame;  // In PyThreadState: the current frame, or the _PyCFrame that has it.
  int c_frame;       // In that _PyCFrame.
  int frame_code;
  int frame_previous;
  int frame_instruction;  // Absent where frames are objects that can tell their line.
  int code_file;
  int ascii_text;  // In a compact ASCII string.
};

constexpr Layout kLayouts[] = {
    {9, 24, kAbsent, 32, 24, kAbsent, 104, 48}, {10, 24, kAbsent, 32, 24, kAbsent, 104, 48},
    {11, 56, 8, 32, 48, 56, 112, 48},           {12, 56, 0, 0, 8, 56, 112, 40},
    {13, 72, kAbsent, 0, 8, 56, 112, 40},       {14, 72, kAbsent, 0, 8, 56, 112, 40},
};
// The same in all of those versions.
constexpr int kObjectType = 8, kObjectLength = 16, kTypeName = 24, kTypeSize = 32, kStringState = 32;
constexpr unsigned kCompactAscii = 0x60;

struct Interpreter {
  const Layout* layout;
  const char* code_type;
  const char* string_type;
  int (*is_initialised)();
  const char* (*this_thread)();
  int (*line_at)(const char* code, int offset);
  int (*line_of_frame)(const char* frame);
  uint32_t (*character)(const char* text, intptr_t index);
} python;

template <class T = const char*>
T field(const char* object, int offset) {
  T value;
  memcpy(static_cast<void*>(&value), object + offset, sizeof value);
  return value;
}

template <class T>
bool look_up(T& place, const char* symbol) {
  place = reinterpret_cast<T>(dlsym(RTLD_DEFAULT, symbol));
  return place != nullptr;
}

void append_utf8(std::string& text, uint32_t point) {
  const int trailing = point < 0x80 ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
  text += static_cast<char>(trailing ? 0xff80 >> trailing | point >> 6 * trailing : point);
  for (int i = trailing; i-- > 0;) text += static_cast<char>(0x80 | (point >> 6 * i & 0x3f));
}

// Python's own conversion to UTF-8 allocates.
std::string_view text_of(const char* string, std::string& storage) {
  const auto length = field<intptr_t>(string, kObjectLength);
  if ((field<unsigned>(string, kStringState) & kCompactAscii) == kCompactAscii)
    return {string + python.layout->ascii_text, static_cast<size_t>(length)};
  storage.clear();
  for (intptr_t i = 0; i < length; ++i) append_utf8(storage, python.character(string, i));
  return storage;
}

bool is_installed(std::string_view file) {
  constexpr const char* kMarks[] = {"-packages/", "/lib/python3", "/lib64/python3", "/torchinductor_"};
  if (file.starts_with('<')) return file != "<stdin>" && file != "<string>";
  return std::ranges::any_of(
      kMarks, [&](const char* mark) { return memmem(file.data(), file.size(), mark, strlen(mark)); });
}

int line_of(const char* frame, const char* code) {
  if (python.layout->frame_instruction == kAbsent) return python.line_of_frame(frame);
  // The instructions follow the fixed part of a code object.
  const char* first = code + field<intptr_t>(python.code_type, kTypeSize);
  return python.line_at(code, static_cast<int>(field(frame, python.layout->frame_instruction) - first));
}

}  // namespace

void find_python() {
  const char* (*version)() = nullptr;
  int minor = 0;
  const bool found =
      look_up(version, "Py_GetVersion") && look_up(python.code_type, "PyCode_Type") &&
      look_up(python.string_type, "PyUnicode_Type") && look_up(python.is_initialised, "Py_IsInitialized") &&
      look_up(python.this_thread, "PyGILState_GetThisThreadState") &&
      look_up(python.line_at, "PyCode_Addr2Line") && look_up(python.line_of_frame, "PyFrame_GetLineNumber") &&
      look_up(python.character, "PyUnicode_ReadChar");
  dlerror();  // The program must not find our error there.
  // Builds without the GIL have a larger object header, which moves the name.
  if (!found || sscanf(version(), "3.%d", &minor) != 1 ||
      strcmp(field(python.code_type, kTypeName), "code") != 0)
    return;
  const Layout* layout = std::ranges::find(kLayouts, minor, &Layout::minor);
  if (layout != std::end(kLayouts)) python.layout = layout;
}

int python_line(std::string& file) {
  const Layout* layout = python.layout;
  const char* thread = layout && python.is_initialised() ? python.this_thread() : nullptr;
  const char* frame = thread ? field(thread, layout->thread_frame) : nullptr;
  if (frame && layout->c_frame != kAbsent) frame = field(frame, layout->c_frame);

  std::string storage;
  const char* chosen = nullptr;
  const char* chosen_code = nullptr;
  for (; frame; frame = field(frame, layout->frame_previous)) {
    // From 3.14 on, the low bits are a tag.
    const auto* code =
        reinterpret_cast<const char*>(field<uintptr_t>(frame, layout->frame_code) & ~uintptr_t{3});
    if (!code || field(code, kObjectType) != python.code_type) continue;
    const char* name = field(code, layout->code_file);
    if (field(name, kObjectType) != python.string_type) continue;
    const bool is_users = !is_installed(text_of(name, storage));
    if (is_users || !chosen) {
      chosen = frame;
      chosen_code = code;
    }
    if (is_users) break;
  }
  if (!chosen) return 0;
  file = text_of(field(chosen_code, layout->code_file), storage);
  return std::max(line_of(chosen, chosen_code), 0);
}

}  // namespace gpudiff::launches
