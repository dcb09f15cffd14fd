// The functions that a device provides to PTX: see "System calls" in the PTX Writer's Guide to
// Interoperability.
#include <fmt/core.h>

#include <cstring>

#include "emulator/isa/glue.h"
#include "emulator/isa/print_format.h"
#include "emulator/machine/cta.h"

namespace ptxemu::isa {
namespace {

constexpr size_t kLongestString = 1 << 20;

// What one lane passed to a call, and the memory that it points to.
class Caller {
 public:
  Caller(Warp& warp, const Op* op, unsigned lane) : warp_(warp), op_(op), lane_(lane) {}

  uint64_t argument(size_t index) const {
    const ParameterSpan& span = op_->info->call.parameters[index];
    uint64_t bits = 0;
    std::memcpy(&bits, parameters().storage->data() + offset_of(span),
                std::min<size_t>(span.bytes, sizeof bits));
    return bits;
  }

  void answer(uint64_t bits) const {
    for (const ParameterSpan& span : op_->info->call.results) {
      const size_t bytes = std::min<size_t>(span.bytes, sizeof bits);
      std::memcpy(parameters().storage->data() + offset_of(span), &bits, bytes);
      if (Shadow* shadow = parameters().storage->shadow()) shadow->mark_clean(offset_of(span), bytes);
    }
  }

  // A bad address is reported, and reads as zero.
  uint64_t read(uint64_t address, uint32_t bytes) const {
    Cta& cta = warp_.cta();
    const Access access{address, bytes};
    const Region* region = cta.memory().resolve(access, warp_.frame());
    if (region == nullptr) {
      cta.report_bad_access(warp_, *op_, lane_, access);
      return 0;
    }
    const uint64_t offset = region->offset_of(address, lane_);
    if (const Shadow* shadow = region->storage->shadow()) {
      const Poison poison = shadow->read(offset, bytes);
      if (poison.birth && poison.taint >= Taint::Unwritten)
        cta.report_poison(warp_, *op_, lane_, PoisonUse::Kind::Print, poison);
    }
    uint64_t bits = 0;
    std::memcpy(&bits, region->storage->data() + offset, bytes);
    return bits;
  }

  std::string text(uint64_t address, size_t limit = kLongestString) const {
    std::string characters;
    while (characters.size() < std::min(limit, kLongestString)) {
      const auto next = static_cast<char>(read(address + characters.size(), 1));
      if (next == '\0') break;
      characters += next;
    }
    return characters;
  }

 private:
  const Region& parameters() const { return warp_.frame().parameters(); }
  uint64_t offset_of(const ParameterSpan& span) const {
    return lane_ * parameters().lane_stride + span.offset;
  }

  Warp& warp_;
  const Op* op_;
  unsigned lane_;
};

const Op* print(Warp& warp, const Op* op) {
  for (const unsigned lane : warp.active()) {
    const Caller caller(warp, op, lane);
    if (caller.argument(0) == 0) {
      caller.answer(-1);
      continue;
    }
    const PrintArguments arguments{
        [&](uint64_t offset, uint32_t bytes) { return caller.read(caller.argument(1) + offset, bytes); },
        [&](uint64_t address, size_t limit) { return caller.text(address, limit); }};
    caller.answer(print_formatted(caller.text(caller.argument(0)), arguments,
                                  warp.cta().outcome().result.standard_output));
    if (warp.cta().faulted()) return nullptr;
  }
  return warp.go_to(op + 1);
}

const Op* fail_assertion(Warp& warp, const Op* op) {
  const Site site = warp.site(op);
  std::string condition;
  for (const unsigned lane : warp.active()) {
    const Caller caller(warp, op, lane);
    const Dim3 block = site.block();
    const Dim3 thread = site.thread(lane);
    condition = caller.text(caller.argument(0));
    warp.cta().outcome().result.standard_error +=
        fmt::format("{}:{}: {}: block: [{},{},{}], thread: [{},{},{}] Assertion `{}` failed.\n",
                    caller.text(caller.argument(1)), caller.argument(2), caller.text(caller.argument(3)),
                    block.x, block.y, block.z, thread.x, thread.y, thread.z, condition);
  }
  return warp.stop(op, Fault::Assert, condition);
}

}  // namespace

Semantics system_call(std::string_view name, const Signature& signature) {
  if (name == "vprintf" && signature.parameters.size() == 2) return plain(print);
  if (name == "__assertfail" && signature.parameters.size() == 5) return plain(fail_assertion);
  return {};
}

}  // namespace ptxemu::isa
