#include "tools/gpu/nan_search.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "emulator/checks/describe.h"
#include "emulator/common/float_format.h"
#include "emulator/common/value_text.h"
#include "emulator/ir/dependence.h"
#include "emulator/lower/decode.h"
#include "support/command_error.h"
#include "tools/gpu/instrument/nan_probes.h"
#include "tools/gpu/instrument/visibility.h"
#include "tools/gpu/subject.h"

namespace ptxemu::gpu {
namespace {

constexpr uint64_t kLogBytes = 32 << 20;
constexpr size_t kMostCtasSearched = 8;

// The math library answers a domain error with a constant, and it is not the program's own NAN.
bool names_own_nan(const ptx::Instruction& instruction) {
  return std::ranges::any_of(instruction.operands, [](const ptx::Operand& it) {
    if (it.kind == ptx::Operand::Kind::Float32)
      return numerics::kF32.is_nan(it.value) && it.value != 0x7FFF'FFFF;
    return it.kind == ptx::Operand::Kind::Float64 && numerics::kF64.is_nan(it.value) &&
           it.value != 0xFFF8'0000'0000'0000;
  });
}

struct NanBirth {
  uint32_t probe = 0;
  uint32_t thread = 0;
  uint32_t row = 0;
  bool is_sure =
      false;  // a matrix product may have had a NaN that we cannot see, and a constant may go unused
  std::vector<uint64_t> operands;
  uint32_t store = 0;  // the probe
};

// Where a NaN came from. With neither, it is one that the program wrote out itself.
struct NanOrigin {
  std::optional<NanBirth> birth;
  bool is_lost =
      false;  // it came by a load or a shuffle, which the log lacks; `birth` is then the thread's latest
};

void keep_earlier(std::optional<NanBirth>& kept, const std::optional<NanBirth>& other) {
  if (other && (!kept || std::pair(!other->is_sure, other->row) < std::pair(!kept->is_sure, kept->row)))
    kept = other;
}

class NanTrail {
 public:
  NanTrail(const ptx::Module& module, const LogLayout& layout, const std::vector<NanWatch>& watches,
           std::string log)
      : module_(module), layout_(layout), watches_(watches), log_(layout, std::move(log)) {}

  std::optional<NanBirth> follow() {
    for (uint32_t thread = 0; thread < layout_.threads; ++thread) follow(thread);
    if (stored_ || !lost_store_) return stored_;
    std::optional<NanBirth> likeliest = handed_over_         ? handed_over_
                                        : before_lost_store_ ? before_lost_store_
                                                             : first_;
    if (likeliest) likeliest->store = *lost_store_;
    return likeliest;
  }

 private:
  void note_store(NanOrigin origin, uint32_t probe) {
    if (origin.birth) origin.birth->store = probe;
    if (origin.is_lost && !lost_store_) lost_store_ = probe;
    keep_earlier(origin.is_lost ? before_lost_store_ : stored_, origin.birth);
  }

  void follow(uint32_t thread) {
    std::map<std::pair<uint32_t, uint32_t>, NanOrigin> origins;  // by function and register
    std::optional<NanBirth> latest;
    NanOrigin origin;
    for (; log_.peek(thread) != 0; log_.skip(thread)) {
      NanBirth here{log_.peek(thread), thread, log_.row(thread)};
      const Probe& probe = layout_.probes[here.probe - 1];
      const NanWatch& watch = watches_[here.probe - 1];
      const ptx::Instruction& instruction = module_.functions[probe.function].body[probe.instruction];
      std::vector<Datum> operands;
      bool born = false;
      for (uint32_t i = 0, word = 0; i < probe.registers.size(); word += probe.registers[i++].words) {
        const uint64_t bits = log_.read(thread, word, probe.registers[i].words);
        if (i < watch.operands.size()) {
          operands.push_back({watch.operands[i].type, here.operands.emplace_back(bits)});
        } else {
          born |= is_born({watch.results[i - operands.size()].type, bits}, FloatClass::Nan, operands);
        }
      }
      const auto nan = std::ranges::find(operands, FloatClass::Nan, &Datum::float_class);
      if (nan != operands.end()) {
        const auto known = origins.find({probe.function, watch.operands[nan - operands.begin()].index});
        origin = known != origins.end() ? known->second : NanOrigin{latest, true};
      }
      if (watch.kind == NanWatch::Kind::Store) {
        note_store(origin, here.probe);
      } else if (watch.kind == NanWatch::Kind::OtherStore) {
        keep_earlier(handed_over_, origin.birth);
      } else if (watch.kind == NanWatch::Kind::Matrix) {
        if (!latest) latest = here;
        origin = {latest, true};
      } else if (born) {
        here.is_sure = decode(instruction).dataflow() == Dataflow::Compute;
        origin = names_own_nan(instruction) ? NanOrigin{} : NanOrigin{here};
        if (here.is_sure) latest = origin.birth;
      }
      keep_earlier(first_, latest);
      for (const ptx::Operand& result : watch.results) origins[{probe.function, result.index}] = origin;
    }
    if (log_.overflowed(thread)) note_store(origin, 0);  // a NaN that fills the log is no passing one
  }

  const ptx::Module& module_;
  const LogLayout& layout_;
  const std::vector<NanWatch>& watches_;
  LogReader log_;
  // The block's earliest birth of each sort, from the surest to the least sure.
  std::optional<NanBirth> stored_, handed_over_, before_lost_store_, first_;
  std::optional<uint32_t> lost_store_;
};

Finding describe(const Subject& subject, uint64_t cta, const LogLayout& layout, const NanWatch& watch,
                 const NanBirth& birth) {
  const ptx::Module& module = subject.module();
  const LaunchConfig& config = subject.captured().config;
  const Probe& probe = layout.probes[birth.probe - 1];
  const ptx::Function& function = module.functions[probe.function];
  const ptx::Instruction& instruction = function.body[probe.instruction];
  const Dim3 block = config.grid.at(cta);

  Finding finding{.kind = FindingKind::Nan, .location = place_of(module, function, probe.instruction)};
  finding.message =
      watch.kind == NanWatch::Kind::Matrix ? "on the device, the first NaN comes out of this matrix product"
      : birth.is_sure ? fmt::format("on the device, {} makes a NaN of operands that are not NaN",
                                    ptx::print_mnemonic(instruction))
                      : "on the device, the math library answers with a NaN here";
  finding.thread = {subject.job().kernel, config.number, block, config.block.at(birth.thread)};
  for (size_t i = 0; i < birth.operands.size(); ++i) {
    const ptx::Operand& operand = watch.operands[i];
    finding.operands.push_back({ptx::print_operand(module, function, operand),
                                std::string(ptx::name_of(operand.type)), birth.operands[i],
                                value_text(operand.type, birth.operands[i])});
  }
  if (const auto product = Visibility(function).fused_product(probe.instruction))
    finding.related.push_back(
        {"operand", "this product is fused into it", place_of(module, function, *product)});
  if (birth.store != 0) {
    const Probe& store = layout.probes[birth.store - 1];
    finding.related.push_back({"store", "a NaN is stored here",
                               place_of(module, module.functions[store.function], store.instruction)});
  }
  if (config.call) finding.related.push_back(launch_note(*subject.launch()));
  finding.hint = fmt::format("the emulator can say why: replay with --launch {} --block {},{},{}",
                             config.number, block.x, block.y, block.z);
  return finding;
}

}  // namespace

NanSearch search_for_nan(const Subject& subject, Gpu& gpu) {
  const JobResult plain = must(gpu.run(subject.job()));
  if (!plain.fault.empty()) throw CommandError("it stops with {}", plain.fault);
  NanSearch search;
  const auto log_of = [&](const Instrumented& instrumented) {
    JobResult outcome = must(gpu.run(subject.job(instrumented)));
    if (!outcome.fault.empty())
      throw CommandError("the instrumented kernel stopped early: {}", outcome.fault);
    std::string log = take_log(outcome, instrumented.layout);
    search.output_unchanged &= outcome.changes == plain.changes;
    return log;
  };

  const uint64_t ctas = subject.job().grid.count();
  const std::string flags = log_of(flag_nan_stores(subject.module(), subject.kernel(), ctas));

  for (uint64_t cta = 0; cta < ctas; ++cta) {
    if (flags[cta] == 0 || ++search.storing_ctas > kMostCtasSearched || search.finding) continue;
    std::vector<NanWatch> watches;
    const Instrumented instrumented = log_nans(
        subject.module(),
        {subject.kernel(), cta, static_cast<uint32_t>(subject.job().block.count()), kLogBytes}, watches);

    if (const auto birth =
            NanTrail(subject.module(), instrumented.layout, watches, log_of(instrumented)).follow())
      search.finding = describe(subject, cta, instrumented.layout, watches[birth->probe - 1], *birth);
  }
  return search;
}

}  // namespace ptxemu::gpu
