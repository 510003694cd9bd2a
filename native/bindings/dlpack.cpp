// Reads a DLPack capsule. The capsule is left unconsumed, so it keeps its array alive while Python holds it.
#include "bindings/casters.hpp"
#include "core/array/dtype.hpp"
#include "core/base/error.hpp"
#include "core/protocol/arrays.hpp"

namespace gpudiff {
namespace {

// The layout of DLPack's DLTensor, which is frozen.
struct Tensor {
  void* data;
  int32_t device_type;
  int32_t device_id;
  int32_t rank;
  uint8_t type_code;
  uint8_t bits;
  uint16_t lanes;
  int64_t* shape;
  int64_t* strides;
  uint64_t byte_offset;
};

struct VersionedTensor {
  uint32_t major;
  uint32_t minor;
  void* manager;
  void* deleter;
  uint64_t flags;
  Tensor tensor;
};

std::string dtype_of(const Tensor& tensor) {
  const std::optional<DType> found = dtype_of_dlpack(tensor.type_code, tensor.bits);
  if (!found || tensor.lanes != 1) {
    throw Error("gpudiff has no dtype for DLPack's type code " + std::to_string(tensor.type_code) +
                ". Convert the array to float32 first.");
  }
  return name_of(*found);
}

std::pair<protocol::Description, int> describe(const py::capsule& capsule) {
  const std::string name = capsule.name() ? capsule.name() : "";
  const bool versioned = name == "dltensor_versioned";
  if (versioned ? capsule.get_pointer<VersionedTensor>()->major != 1 : name != "dltensor") {
    throw Error("this is not a DLPack capsule of a version that gpudiff knows.");
  }
  const Tensor& tensor =
      versioned ? capsule.get_pointer<VersionedTensor>()->tensor : *capsule.get_pointer<Tensor>();
  protocol::Description description{.address = reinterpret_cast<uint64_t>(tensor.data) + tensor.byte_offset,
                                    .dtype = dtype_of(tensor),
                                    .shape = protocol::Extents(tensor.shape, tensor.shape + tensor.rank)};
  if (tensor.strides) {
    for (int64_t& stride : description.strides.emplace(tensor.strides, tensor.strides + tensor.rank))
      stride *= tensor.bits / 8;
  }
  return {description, tensor.device_type};
}

}  // namespace

void bind_dlpack(py::module_& module) { module.def("describe_dlpack", describe); }

}  // namespace gpudiff
