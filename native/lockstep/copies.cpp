#include "lockstep/copies.hpp"

#include "cuda/pointer.hpp"
#include "memory/local.hpp"
#include "operand/description.hpp"

namespace gpudiff::lockstep {
namespace {

constexpr uint64_t kBufferBytes = 32 << 20;
constexpr uint64_t kAlignment = 256;

class CopiedMemory : public LocalMemory {
 public:
  using LocalMemory::LocalMemory;
  std::string route() const override { return "staged"; }
};

}  // namespace

CopyWriter::Buffer::Buffer(const cuda::ContextPtr& context)
    : memory(context, kBufferBytes, cuda::Resource::staging),
      stream(context),
      handle(cuda::export_handle(context, memory.address())),
      gpu(cuda::uuid_of(context->device())) {}

Json CopyWriter::add(const Json& description, const Span& span) {
  const uint64_t offset = (used_ + kAlignment - 1) / kAlignment * kAlignment;
  if (failed_ || span.size() == 0 || span.size() > kBufferBytes - offset) return nullptr;
  const std::optional<cuda::Pointer> pointer = cuda::inspect(span.begin);
  if (!pointer || pointer->kind == "pinned") return nullptr;
  try {
    // The user may destroy any context but the primary one, which we retain.
    if (!buffer_) buffer_ = new Buffer(cuda::primary_context(pointer->context->device()));
    if (buffer_->memory.context()->handle() != pointer->context->handle()) return nullptr;
    buffer_->stream.gather(gather_of(span), buffer_->memory.address() + offset);
  } catch (const cuda::Failure&) {
    failed_ = true;
    return nullptr;
  }
  used_ = offset + span.size();
  Json copy = description;
  copy["address"] = description.at("address").get<uint64_t>() - span.begin + offset;
  copy["memory"] = {
      {"base", offset}, {"size", span.size()}, {"handle", buffer_->handle}, {"gpu", buffer_->gpu}};
  return copy;
}

std::optional<Operand> CopyReader::open(const Json& copy) {
  const Json& memory = copy.at("memory");
  try {
    if (!failed_ && memory.at("handle") != handle_) {
      context_ = cuda::primary_context(cuda::device_with(memory.at("gpu")));
      mapping_ = std::make_shared<const cuda::Mapping>(context_, memory.at("handle"));
      handle_ = memory.at("handle");
    }
  } catch (const cuda::Failure&) {
    failed_ = true;
  }
  if (failed_) return std::nullopt;
  Operand operand = read_operand(copy);
  if (!operand.bounds || !Span{0, kBufferBytes}.holds(*operand.bounds)) return std::nullopt;
  const uint64_t base = mapping_->address();
  operand.address += base;
  operand.bounds = Span{operand.bounds->begin + base, operand.bounds->end + base};
  operand.open = [mapping = mapping_, context = context_](const Layout& used) {
    return std::make_shared<CopiedMemory>(used, mapping, context);
  };
  return operand;
}

}  // namespace gpudiff::lockstep
