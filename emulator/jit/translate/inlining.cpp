#include "emulator/jit/translate/inlining.h"

#include <algorithm>

#include "emulator/jit/translate/computation.h"

namespace ptxemu::jit {
namespace {

constexpr size_t kDeepestInlining = 8;
constexpr uint32_t kLargestInlinedFrame = 4096;
constexpr uint32_t kMostOpsOfOneCall = 512;
constexpr uint32_t kMostInlinedOps = 8192;
constexpr size_t kMostCandidates = 6;

class Inliner {
 public:
  explicit Inliner(TraceletWriter& out) : out_(out), ir_(out.ir) {}

  // A failure leaves nonsense behind, so the pass is run again, and does not try twice.
  bool write(const Op& call, const Routine& callee) {
    const uint32_t before = out_.length;
    limit_ = before + kMostOpsOfOneCall;
    if (write_call(*call.info, callee, IrBuilder::literal(Element::I64, 0)) &&
        out_.inlined_ops < kMostInlinedOps) {
      out_.inlined_ops += 1 + out_.length - before;
      return true;
    }
    out_.length = before;
    out_.analysis.not_inlined.emplace(&call, &callee);
    out_.analysis.changed = true;
    return false;
  }

 private:
  bool write_call(const OpInfo& call, const Routine& callee, Ref stack) {
    if (call.guard || out_.frames.depth() == kDeepestInlining || callee.frame.bytes > kLargestInlinedFrame ||
        !callee.read_before_written.empty())
      return false;
    const Ref frames = out_.field({Element::Pointer}, offsetof(Context, frame_bytes));
    stack = ir_.binary("add", stack,
                       ir_.resize(ir_.load({Element::I32}, frames, int64_t{4} * callee.index, 4), 64, false));
    out_.bailouts.add(
        ir_.compare("sgt", stack, out_.field({Element::I64}, offsetof(Context, spare_stack_bytes))));

    out_.enter(callee);
    out_.frames.pass_arguments(call.call);
    const bool written = write_body(callee, stack) && out_.frames.pass_results(call.call);
    out_.leave();
    return written;
  }

  bool write_body(const Routine& callee, const Ref& stack) {
    for (const Op* op = callee.ops.data(); out_.length < limit_;) {
      const OpInfo& info = *op->info;
      if (info.is(Opcode::Ret)) return !info.guard;
      if (info.is(Opcode::Bra) && !info.guard && info.targets.front() > 0) {
        op += info.targets.front();
        continue;
      }
      if (!(info.callee != nullptr && info.is(Opcode::Call) ? write_call(info, *info.callee, stack)
                                                            : compute(out_, *op)))
        break;
      ++op;
    }
    return false;
  }

  TraceletWriter& out_;
  IrBuilder& ir_;
  uint32_t limit_ = 0;  // of the tracelet's length
};

// A frame that grows would move those of its calls.
bool may_inline(const Analysis& analysis, const Op& call, const Routine& callee) {
  return !analysis.allocates && !analysis.not_inlined.contains({&call, &callee});
}

std::map<uint64_t, const Routine*> candidates_of(const Analysis& analysis, const Op& call) {
  const auto fit = [](std::span<const ParameterSpan> a, std::span<const ParameterSpan> b) {
    return std::ranges::equal(a, b, {}, &ParameterSpan::bytes, &ParameterSpan::bytes);
  };
  std::map<uint64_t, const Routine*> candidates;
  for (const auto& [address, callee] : analysis.program.callees) {
    if (fit(call.info->call.parameters, callee->signature.parameters) &&
        fit(call.info->call.results, callee->signature.results))
      candidates.emplace(address, callee);
  }
  if (candidates.size() > kMostCandidates) return {};
  std::erase_if(candidates, [&](const auto& entry) { return !may_inline(analysis, call, *entry.second); });
  return candidates;
}

}  // namespace

bool inline_call(TraceletWriter& out, const Op& call) {
  const Routine* callee = call.info->callee;
  return callee != nullptr && may_inline(out.analysis, call, *callee) && Inliner(out).write(call, *callee);
}

void end_with_call(TraceletWriter& out, const Op& call) {
  IrBuilder& ir = out.ir;
  const OpInfo& info = *call.info;
  const Label done = ir.label();
  const Term target = info.sources.empty() ? Term{kVarying} : out.read(info.sources.front());
  if (target.shape.uniform()) {
    const std::function<void()> start_again = out.fork();
    for (const auto& [address, callee] : candidates_of(out.analysis, call)) {
      const Label hit = ir.label();
      const Label missed = ir.label();
      ir.branch(ir.compare("eq", ir.resize(target.ref, 64, false), address), hit, missed);
      ir.place(hit);
      Inliner(out).write(call, *callee);
      out.end();
      ir.jump(done);
      ir.place(missed);
      start_again();
    }
  }
  out.end();
  out.call_handler(info.index());
  ir.jump(done);
  ir.place(done);
}

}  // namespace ptxemu::jit
