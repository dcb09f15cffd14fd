#include "emulator/isa/caller.h"

#include "emulator/common/host_stack.h"
#include "emulator/machine/exec/child_work.h"

namespace ptxemu::isa {

void Caller::copy_argument(size_t index, void* to, size_t bytes) const {
  const ParameterSpan& span = op_->info->call.parameters[index];
  parameters().read(address_of(span), lane_, to, std::min<size_t>(span.bytes, bytes));
}

uint64_t Caller::argument(size_t index) const {
  uint64_t bits = 0;
  copy_argument(index, &bits, sizeof bits);
  return bits;
}

Dim3 Caller::dim3_argument(size_t index) const {
  Dim3 size;
  copy_argument(index, &size, sizeof size);
  return size;
}

void Caller::answer(uint64_t bits) const {
  for (const ParameterSpan& span : op_->info->call.results) {
    const size_t bytes = std::min<size_t>(span.bytes, sizeof bits);
    parameters().write(address_of(span), lane_, &bits, bytes);
    parameters().set_poison(address_of(span), lane_, bytes, {});
  }
}

uint64_t Caller::read(uint64_t address, uint32_t bytes) const {
  Cta& cta = warp_.cta();
  const Access access{address, bytes};
  const Region* region = cta.memory().resolve(access, warp_.frame());
  if (region == nullptr) {
    cta.report_bad_access(warp_, *op_, lane_, access);
    return 0;
  }
  const Poison poison = region->poison_at(address, lane_, bytes);
  if (poison.birth && (poison.taint >= Taint::Unwritten || poison.taint == Taint::Undefined))
    cta.report_poison(warp_, *op_, lane_, PoisonUse::Kind::Print, poison);
  uint64_t bits = 0;
  region->read(address, lane_, &bits, bytes);
  return bits;
}

void Caller::write(uint64_t address, uint32_t bytes, uint64_t bits) const {
  const Access access{.address = address, .bytes = bytes, .writes = true};
  const Region* region = warp_.cta().memory().resolve(access, warp_.frame());
  if (region == nullptr) return void(warp_.cta().report_bad_access(warp_, *op_, lane_, access));
  region->write(address, lane_, &bits, bytes);
  region->set_poison(address, lane_, bytes, {});
}

std::string Caller::text(uint64_t address, size_t limit) const {
  std::string characters;
  while (characters.size() < std::min(limit, kLongestString)) {
    const auto next = static_cast<char>(read(address + characters.size(), 1));
    if (next == '\0') break;
    characters += next;
  }
  return characters;
}

HostCallRef Caller::as_call(const char* api) const {
  std::vector<const Op*> ops = warp_.site(op_).calls;
  ops.insert(ops.begin(), op_);
  std::vector<uintptr_t> addresses;
  for (const Op* op : ops) addresses.push_back(reinterpret_cast<uintptr_t>(op));
  HostCallRef& known = context().launch->children->calls[addresses];
  if (known) return known;

  const auto stack = std::make_shared<HostStack>();
  for (const Op* op : ops) {
    const auto frames =
        source_stack(*context().program().module, *op->info->function, *op->info->instruction);
    stack->frames.insert(stack->frames.end(), frames.begin(), frames.end());
  }
  if (stack->frames.empty()) stack->frames.push_back({op_->info->function->name});
  if (const SourceFrame* own = user_frame(stack->frames)) stack->own = own - stack->frames.data();
  const HostCallRef& launch = context().config().call;
  return known = std::make_shared<HostCall>(HostCall{launch ? launch->sequence : 0, api, addresses, stack});
}

}  // namespace ptxemu::isa
