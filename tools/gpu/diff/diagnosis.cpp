#include "tools/gpu/diff/diagnosis.h"

#include <fmt/core.h>

#include <algorithm>

#include "emulator/common/value_text.h"
#include "report/report.h"
#include "tools/gpu/diff/divergence.h"
#include "tools/gpu/diff/writers.h"
#include "tools/gpu/instrument/result_probes.h"

namespace ptxemu::gpu {
namespace {

using Nature = Divergence::Nature;

constexpr uint64_t kLogMebibytes[] = {8, 512};  // the larger only if the smaller overflows
constexpr uint64_t kOtherSchedules[] = {1, 2, 3, 4};
constexpr size_t kMostFindings = 3;

struct FindingList final : FindingSink {
  std::vector<Finding> findings;

  void add(Finding finding) override {
    std::erase_if(finding.related, [](const Related& note) { return !note.place.ptx; });
    if (finding.location.ptx) findings.push_back(std::move(finding));
  }
};

class Diagnoser : Mismatch {
 public:
  explicit Diagnoser(const Mismatch& mismatch) : Mismatch(mismatch) {}

  Diagnosis run() && {
    if (ours.fault.empty() && theirs.fault.empty()) {
      find_writer();
      const Result<DeviceRun> again = device.second_run();
      device_repeats_ = !again || again->outcome == theirs;
      find_divergence();
    } else {
      result_.why_no_divergence = "a kernel that stops early leaves no log";
    }
    const std::optional<Divergence>& found = result_.divergence;
    const bool is_arithmetic =
        found && found->nature == Nature::Computed && found->output_unchanged && found->every_result_logged;
    if (!(is_arithmetic ? blame_unwritten_memory() : blame_the_program())) blame_the_assembler_or_us();
    return std::move(result_);
  }

 private:
  const BufferDiff* first_buffer() const {
    const auto found = std::ranges::find_if(buffers, &BufferDiff::differing);
    return found != buffers.end() ? &*found : nullptr;
  }

  void find_writer() {
    const BufferDiff& buffer = *first_buffer();
    const uint64_t offset = buffer.first.front().index * ptx::bits_of(buffer.type) / 8;
    if (const auto writers = find_writers(subject, emulator, {{comparer.region_of(buffer), offset}}))
      writer_ = writers->front();
  }

  Result<LogVerdict> compare_logs(uint64_t block, Detail detail, uint64_t mebibytes, bool& output_unchanged) {
    const LogRequest request{subject.kernel(), block, static_cast<uint32_t>(subject.job().block.count()),
                             mebibytes << 20};
    Result<DeviceRun> answer = device.instrumented(
        fmt::format("log {} in block {}, {} MiB", detail == Detail::Everything ? "results" : "memory", block,
                    mebibytes),
        [&] { return log_results(subject.module(), request, detail); });
    if (!answer) return answer.error();
    if (!answer->outcome.fault.empty())
      return Error{ErrorKind::System, {}, "the instrumented kernel stopped early: " + answer->outcome.fault};
    std::string log = take_log(answer->outcome, answer->layout);
    output_unchanged = answer->outcome.changes == theirs.changes;
    return compare_with_log(subject, emulator, block, answer->layout, std::move(log));
  }

  // Less is logged if logging changes the output, as when it keeps ptxas from fusing a product.
  void find_divergence() {
    const uint64_t block = cta.value_or(writer_.cta);
    for (const Detail detail : {Detail::Everything, Detail::Memory}) {
      bool unchanged = false;
      Result<LogVerdict> verdict = LogVerdict{.overflowed = true};
      for (const uint64_t mebibytes : kLogMebibytes) {
        if (verdict && verdict->overflowed) verdict = compare_logs(block, detail, mebibytes, unchanged);
      }
      if (!verdict) {
        result_.why_no_divergence = verdict.error().message;
        return;
      }
      if (verdict->divergence && (unchanged || !result_.divergence)) {
        result_.divergence = verdict->divergence;
        result_.divergence->every_result_logged = detail == Detail::Everything;
        result_.divergence->output_unchanged = unchanged;
      }

      result_.why_no_divergence =
          fmt::format("block {} agreed in every result that was logged{}", subject.job().grid.at(block),
                      verdict->overflowed ? ", until the log was full"
                      : unchanged         ? ""
                                          : ", but the kernel gives another output when it is instrumented");
      if ((unchanged && !verdict->overflowed) || !device_repeats_) return;
    }
  }

  bool blame(Cause cause, std::string reason) {
    result_.cause = cause;
    result_.reason = std::move(reason);
    return true;
  }

  bool finds(KindSet wanted) {
    EmulatorOptions options = emulator;
    options.track_unwritten = wanted.has(FindingKind::Uninitialized);
    FindingList list;
    capture::Replayer replayer(subject.capture(), options);
    replayer.enable_checks(wanted, list);
    if (!subject.emulate(replayer)) return false;
    std::erase_if(list.findings,
                  [&](const Finding& it) { return !wanted.has(it.kind) || it.severity != Severity::Error; });
    result_.findings = make_report(std::move(list.findings), {}).findings;
    result_.findings.resize(std::min(result_.findings.size(), kMostFindings));
    return !result_.findings.empty();
  }

  bool changes_with(const EmulatorOptions& options) const {
    capture::Replayer replayer(subject.capture(), options);
    const Result<JobResult> other = subject.emulate(replayer);
    return other && *other != ours;
  }

  bool changes_with_the_schedule() const {
    return std::ranges::any_of(kOtherSchedules, [&](uint64_t seed) {
      EmulatorOptions options = emulator;
      options.schedule_seed = seed;
      return changes_with(options);
    });
  }

  // Global memory is the same on both machines, written or not. The rest is not.
  bool blame_unwritten_memory() {
    EmulatorOptions options = emulator;
    options.fill = emulator.fill == Fill::Random ? Fill::Zero : Fill::Random;
    if (!changes_with(options)) return false;
    finds({FindingKind::Uninitialized});
    return blame(
        Cause::UnwrittenMemory,
        "the output depends on what shared memory, local memory or a register held before it was written");
  }

  bool sees_order_of_atomics() const {
    return std::ranges::any_of(subject.launch()->program->routines, [](const Routine& routine) {
      return std::ranges::any_of(routine.infos, [&](const OpInfo& op) {
        return op.dataflow() == Dataflow::Atomic &&
               order_dependence(op, routine.def_use.result_is_used(op)) != OrderDependence::None;
      });
    });
  }

  bool blame_the_program() {
    if (finds({FindingKind::Race}))
      return blame(Cause::Race,
                   "threads use the same memory with nothing to order them, so either machine may be right");
    using enum FindingKind;
    if (finds({OutOfBounds, UseAfterFree, Misaligned, HostPointer, Barrier}))
      return blame(Cause::UndefinedBehavior, "the kernel does something whose outcome PTX leaves open");
    if (blame_unwritten_memory()) return true;
    const auto is = [&](Nature nature) { return result_.divergence && result_.divergence->nature == nature; };
    if (is(Nature::Hardware))
      return blame(Cause::HardwareState,
                   "the output depends on a clock, an address, or where and when a thread runs");
    const bool has_atomics =
        is(Nature::Atomic) || writer_.depends_on_order ||
        (first_buffer() != nullptr && (!is(Nature::Computed) || !device_repeats_) && sees_order_of_atomics());
    if (has_atomics && (!device_repeats_ || changes_with_the_schedule()))
      return blame(
          Cause::AtomicOrder,
          "the output depends on the order in which atomic operations land, and every order is legal");
    return !device_repeats_ &&
           blame(Cause::Race,
                 "the device gives another output each time, though the race check finds nothing");
  }

  void blame_the_assembler_or_us() {
    if (!subject.job().optimize) {
      blame(Cause::ModelGap,
            "the kernel is not optimised, so the device does what the PTX says and ptxemu does not");
      return;
    }
    const Result<DeviceRun> unoptimized = device.unoptimized();
    if (!unoptimized) {
      blame(Cause::Unknown,
            "it is ptxas's optimisation or a gap in ptxemu's model, and a run at -O0 would tell: " +
                unoptimized.error().message);
      return;
    }
    EmulatorOptions options = emulator;
    options.fusion = Fusion::Off;
    capture::Replayer replayer(subject.capture(), options);
    const Result<JobResult> literal = subject.emulate(replayer);
    const Result<bool> agree = literal ? comparer.agree(*literal, unoptimized->outcome) : literal.error();
    if (!agree) {
      blame(Cause::Unknown, agree.error().message);
    } else if (*agree) {
      blame(Cause::Optimization,
            "at -O0 the device gives what the emulator gives when it takes the PTX literally");
    } else {
      blame(Cause::ModelGap,
            "the device differs even at -O0, and the checks find no fault in the kernel; please report this "
            "capture");
    }
  }

  Diagnosis result_;
  Writer writer_;
  bool device_repeats_ = true;
};

}  // namespace

Diagnosis explain(const Mismatch& mismatch) { return Diagnoser(mismatch).run(); }

}  // namespace ptxemu::gpu
