// A test program states what the debugger should find, using its library's own accessors.
// Each statement becomes one line of JSON in the file that argv[1] names.
//
// An expression that ends in " @" is described with an extent, one that ends in " --dtype" with a dtype.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <initializer_list>
#include <string>
#include <vector>

using Indices = std::vector<long>;

struct Member {
  const char* name;
  const char* dtype;
  std::size_t offset;
};

// Nothing is mapped here, so reading it fails where device memory would give zeros.
template <class T>
T* unreadable() {
  return reinterpret_cast<T*>(std::uintptr_t{0x600000000000});
}

extern "C" __attribute__((noinline, used)) inline void stop_here() { asm volatile("" ::: "memory"); }

class Truth {
 public:
  explicit Truth(const char* path) : file_(std::fopen(path, "w")) {}
  Truth(const Truth&) = delete;
  Truth& operator=(const Truth&) = delete;
  ~Truth() { std::fclose(file_); }

  // `address_of` maps each index of `shape` to the address of that element.
  template <class AddressOf>
  void strided(const char* expression, const char* dtype, const Indices& shape, AddressOf address_of,
               const Indices& lanes = {}) {
    Indices addresses;
    for (long flat = 0; flat < count(shape); ++flat) {
      Indices index(shape.size());
      long rest = flat;
      for (std::size_t axis = shape.size(); axis-- > 0; rest /= shape[axis]) index[axis] = rest % shape[axis];
      addresses.push_back(number(address_of(index)));
    }
    write(expression,
          element(dtype, lanes) + ", \"shape\": " + list(shape) + ", \"addresses\": " + list(addresses));
  }

  template <class T>
  void dense(const char* expression, const char* dtype, const Indices& shape, const T* data,
             const Indices& lanes = {}) {
    strided(
        expression, dtype, shape, [data](const Indices&) mutable { return data++; }, lanes);
  }

  // For shapes too large to list.
  void starts(const char* expression, const char* dtype, const Indices& shape, const void* data) {
    write(expression, element(dtype, {}) + ", \"shape\": " + list(shape) + address(data));
  }

  void pointer(const char* expression, const char* dtype, const volatile void* data,
               const Indices& lanes = {}) {
    write(expression, element(dtype, lanes) + ", \"shape\": null" + address(data));
  }

  // Two 4-bit numbers to a byte. An empty `shape` stands for a pointer, and empty `strides` for dense ones.
  void packed(const char* expression, const char* dtype, const Indices& shape, const void* data,
              const Indices& lanes = {}, const Indices& strides = {}) {
    write(expression, element(dtype, lanes) +
                          ", \"packed\": true, \"shape\": " + (shape.empty() ? "null" : list(shape)) +
                          ", \"strides\": " + (strides.empty() ? "null" : list(strides)) + address(data));
  }

  void pitched(const char* expression, const void* data, std::size_t pitch) {
    write(expression,
          element(nullptr, {}) + ", \"shape\": null, \"pitch\": " + std::to_string(pitch) + address(data));
  }

  template <class T>
  void structs(const char* expression, const Indices& shape, const T* data,
               std::initializer_list<Member> members) {
    std::string fields;
    for (const Member& member : members) {
      fields += (fields.empty() ? "[" : ", [") + quoted(member.name) + ", " + quoted(member.dtype) + ", " +
                std::to_string(member.offset) + "]";
    }
    write(expression, "\"dtype\": null, \"shape\": " + list(shape) + ", \"fields\": [" + fields +
                          "], \"struct_size\": " + std::to_string(sizeof(T)) + address(data));
  }

  void refused(const char* expression, const char* pattern) {
    write(expression, "\"error\": " + quoted(pattern));
  }

  // `json` is the number as Python's json module writes it.
  void scalar(const char* expression, const char* json) { write(expression, "\"scalar\": " + quoted(json)); }

 private:
  static long count(const Indices& shape) {
    long product = 1;
    for (long extent : shape) product *= extent;
    return product;
  }

  static long number(const volatile void* data) { return reinterpret_cast<long>(data); }

  static std::string quoted(const char* text) { return text ? '"' + std::string(text) + '"' : "null"; }

  static std::string address(const volatile void* data) {
    return ", \"address\": " + std::to_string(number(data));
  }

  static std::string element(const char* dtype, const Indices& lanes) {
    return "\"dtype\": " + quoted(dtype) + ", \"lanes\": " + list(lanes);
  }

  static std::string list(const Indices& numbers) {
    std::string text;
    for (long item : numbers) text += (text.empty() ? "" : ", ") + std::to_string(item);
    return "[" + text + "]";
  }

  void write(const char* expression, const std::string& facts) {
    std::fprintf(file_, "{\"expression\": \"%s\", %s}\n", expression, facts.c_str());
    std::fflush(file_);
  }

  std::FILE* file_;
};
