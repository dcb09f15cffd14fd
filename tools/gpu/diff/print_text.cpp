#include <fmt/core.h>

#include <algorithm>

#include "emulator/common/value_text.h"
#include "report/places.h"
#include "support/text.h"
#include "tools/gpu/diff/print.h"

namespace ptxemu::gpu {
namespace {

constexpr size_t kMostExcerptLength = 160;

class LaunchText {
 public:
  explicit LaunchText(SourceLines& sources) : sources_(sources) {}

  std::string write(const LaunchDiff& launch) && {
    line(0, fmt::format("launch {}, {}: {}", launch.number, bare_name(demangle(launch.kernel)),
                        verdict_of(launch)));
    if (launch.emulator_fault != launch.device_fault) line(2, endings_of(launch));
    for (const BufferDiff& buffer : launch.buffers) {
      if (buffer.worst) write(buffer);
    }
    if (launch.diagnosis) write(*launch.diagnosis);
    return std::move(out_);
  }

 private:
  void line(size_t indent, std::string_view text) {
    out_ += std::string(indent, ' ') + printable(text) + "\n";
  }

  static std::string verdict_of(const LaunchDiff& launch) {
    if (launch.verdict == Verdict::NotCompared) return "could not compare: " + launch.why_not_compared;
    if (launch.verdict == Verdict::Different) return "different";
    if (!launch.device_fault.empty()) return "same: each machine " + ending(launch.device_fault);
    if (std::ranges::any_of(launch.buffers, &BufferDiff::tolerated)) return "same, within the tolerance";
    if (launch.buffers.empty()) return "same: it changes no memory";
    uint64_t bytes = 0;
    for (const BufferDiff& buffer : launch.buffers) bytes += buffer.bytes;
    return fmt::format("same ({}, {})", count_of(launch.buffers.size(), "buffer"), count_of(bytes, "byte"));
  }

  void write(const BufferDiff& buffer) {
    line(2, fmt::format("{}: {}", buffer.name, extent_of(buffer)));
    for (const ElementDiff& element : buffer.first) line(4, text_of(element, buffer.type));
  }

  void write_place(size_t indent, const Place& place, std::string_view message) {
    line(indent, fmt::format("{}: {}", file_and_line(place), message));
    if (!has_source_line(place)) return;
    const SourceFrame& frame = *own_frame(place);
    if (const auto text = sources_.line(frame.file, frame.line))
      line(indent, fmt::format("{:7} | {}", frame.line, text->substr(0, kMostExcerptLength)));
  }

  void detail(std::string_view label, std::string_view text) {
    line(2, fmt::format("{:>9}: {}", label, text));
  }

  void write(const Divergence& divergence) {
    write_place(2, divergence.place, "the first instruction that disagrees");
    detail("ptx", divergence.place.ptx->instruction);
    detail("thread", fmt::format("{} of block {}", divergence.thread, divergence.block));
    std::string operands;
    for (const OperandValue& operand : divergence.operands)
      operands += fmt::format("{}{} = {}", operands.empty() ? "" : ", ", operand.name, operand.text);
    if (!operands.empty()) detail("operands", operands);
    detail("emulator", with_bits(divergence.emulator));
    detail("device", with_bits(divergence.device));
    for (const std::string_view caveat : caveats_of(divergence)) detail("note", caveat);
    if (divergence.product)
      write_place(2, *divergence.product,
                  fmt::format("ptxas can fuse `{}` into it", divergence.product->ptx->instruction));
  }

  void write(const Diagnosis& diagnosis) {
    if (diagnosis.divergence) {
      write(*diagnosis.divergence);
    } else {
      line(2, "no instruction is named: " + diagnosis.why_no_divergence);
    }
    line(2, fmt::format("cause: {}: {}", title_of(diagnosis.cause), diagnosis.reason));
    for (const Finding& finding : diagnosis.findings) {
      write_place(4, finding.location, fmt::format("{} [{}]", finding.message, name_of(finding.kind)));
      for (const Related& note : finding.related) write_place(4, note.place, note.message);
    }
  }

  SourceLines& sources_;
  std::string out_;
};

}  // namespace

std::string to_text(const LaunchDiff& launch, SourceLines& sources) {
  return LaunchText(sources).write(launch);
}

std::string summary_of(const Comparison& comparison) {
  std::string text;
  for (const auto& [verdict, words] : {std::pair{Verdict::Same, "the same"},
                                       {Verdict::Different, "different"},
                                       {Verdict::NotCompared, "not compared"}}) {
    const size_t count = comparison.count(verdict);
    const char* noun = !text.empty() ? "" : count == 1 ? "launch " : "launches ";
    if (count != 0) text += fmt::format("{}{} {}{}", text.empty() ? "" : ", ", count, noun, words);
  }
  const auto ran =
      std::ranges::find_if(comparison.launches, [](const LaunchDiff& it) { return !it.device.empty(); });
  if (ran != comparison.launches.end())
    text += fmt::format(", against {}{}", comparison.from_recording ? "a recording from " : "",
                        printable(ran->device));
  return text + "\n";
}

}  // namespace ptxemu::gpu
