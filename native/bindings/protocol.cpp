// For the test that holds the two languages' records against each other.
#include "bindings/casters.hpp"
#include "core/protocol/element.hpp"
#include "core/protocol/peers.hpp"
#include "engine/jobs/compare.hpp"
#include "peer/lockstep/client.hpp"

namespace gpudiff {
namespace {

template <class... Records>
py::dict round_trips() {
  py::dict functions;
  ((functions[Records::kName] =
        py::cpp_function([](const Json& json) { return wire::encode(wire::decode<Records>(json)); })),
   ...);
  return functions;
}

}  // namespace

void bind_protocol(py::module_& module) {
  using namespace protocol;
  module.def(
      "round_trips",
      round_trips<Call, CompareOptions, Describe, Description, Done, protocol::Element, protocol::Field,
                  FindSymbol, lockstep::JoinedCheck, ListNames, LookUp, Memories, MemoryInfo,
                  lockstep::Outcome, lockstep::ProcessId, Published, PublishedArray, Read, Release, Resources,
                  Stage, Staged, Status, SymbolAddress, Unstage, View, WindowName>);
}

}  // namespace gpudiff
