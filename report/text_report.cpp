// The report for a terminal, laid out like a compiler's diagnostics.
#include <fmt/ranges.h>

#include <algorithm>

#include "report/host_symbolizer.h"
#include "report/places.h"
#include "report/report.h"
#include "report/source_lines.h"
#include "support/text.h"

namespace ptxemu {
namespace {

constexpr std::string_view kBold = "1";
constexpr std::string_view kFaint = "2";
constexpr std::string_view kRed = "1;31";
constexpr std::string_view kGreen = "1;32";
constexpr std::string_view kMagenta = "1;35";
constexpr std::string_view kCyan = "1;36";

constexpr size_t kMaxNameLength = 100;
constexpr size_t kMaxExcerptLength = 240;
constexpr size_t kMaxCallers = 8;

// Thrust's names run to thousands of characters.
std::string function_name(const std::string& mangled) {
  const std::string full = demangle(mangled);
  return full.size() <= kMaxNameLength ? full : bare_name(full) + "(...)";
}

std::string describe(const SourceFrame& frame) {
  std::string name = function_name(frame.function);
  if (frame.line == 0) return name;
  return fmt::format("{}{}{}:{}", name, name.empty() ? "" : " at ", display_path(frame.file), frame.line);
}

std::string heading(const Place& place) {
  const SourceFrame* frame = own_frame(place);
  if (has_source_line(place)) {
    const std::string column = frame->column != 0 ? fmt::format(":{}", frame->column) : "";
    return fmt::format("{}:{}{}", display_path(frame->file), frame->line, column);
  }
  if (place.ptx) return fmt::format("{}:{}", display_path(place.ptx->module), place.ptx->line);
  return frame != nullptr ? "in " + function_name(frame->function) : "ptxemu";
}

// Blanks as wide as `text`, whatever the terminal makes of a tab.
std::string blanks_under(std::string_view text) {
  std::string blanks;
  for (const char c : printable(text)) {
    if ((c & 0xC0) != 0x80) blanks += c == '\t' ? '\t' : ' ';
  }
  return blanks;
}

std::string what_was_found(const Report& report) {
  const RunSummary& run = report.summary;
  std::vector<std::string> counts;
  if (const size_t errors = report.count(Severity::Error)) counts.push_back(count_of(errors, "error"));
  if (const size_t warnings = report.count(Severity::Warning))
    counts.push_back(count_of(warnings, "warning"));
  std::string text = counts.empty() ? "no findings" : fmt::format("{}", fmt::join(counts, ", "));
  if (run.launches) text += " in " + count_of(*run.launches, "launch");
  if (run.library_calls != 0) text += " and " + count_of(run.library_calls, "library call");
  if (run.launches == 0U && run.library_calls == 0) text += " (no kernel reached the emulator)";
  if (run.suppressed != 0) text += fmt::format(", {} suppressed", count_of(run.suppressed, "finding"));
  return text;
}

std::string what_was_dropped(const RunSummary& run) {
  if (run.dropped_nans.empty()) return "";
  return fmt::format("; NaNs were born and dropped at {} (--dropped-nans lists them)",
                     count_of(run.dropped_nans.size(), "line"));
}

std::string what_was_checked(const RunSummary& run) {
  const std::vector<std::string_view> off = run.checks_off.names();
  if (!off.empty()) return fmt::format("; checks off: {}", fmt::join(off, ", "));
  return run.launches ? "; all checks on" : "";  // a report that lacks the one figure lacks the other
}

// All text goes through paint(), so nothing of the user's reaches the terminal raw.
class TextWriter {
 public:
  TextWriter(bool color, SourceReader sources) : color_(color), sources_(std::move(sources)) {}

  std::string write(const Report& report) {
    for (const Finding& finding : report.findings) write_finding(finding);
    if (lacks_device_lines_ && !has_script_)
      write_advice("add -lineinfo to nvcc's flags to see the source lines of kernels");
    if (lacks_host_lines_) {
      write_advice(
          HostSymbolizer::can_read_lines()
              ? "add -g to nvcc's flags to see the source lines of host calls"
              : "the source lines of host calls need libptxemu-symbolizer.so, which is built with LLVM");
    }
    for (const std::string& note : report.summary.notes) write_advice(note);
    return std::move(out_);
  }

  std::string write(const Finding& finding) {
    write_finding(finding);
    return std::move(out_);
  }

 private:
  std::string paint(std::string_view text, std::string_view style = "") const {
    if (!color_ || style.empty()) return printable(text);
    return fmt::format("\x1b[{}m{}\x1b[0m", style, printable(text));
  }

  void write_finding(const Finding& finding) {
    const bool is_error = finding.severity == Severity::Error;
    const std::string_view style = is_error ? kRed : kMagenta;
    out_ += fmt::format("{} {} {} [{}]\n", paint(heading(finding.location) + ":", kBold),
                        paint(is_error ? "error:" : "warning:", style), paint(finding.message, kBold),
                        paint(name_of(finding.kind), style));
    write_excerpt(finding.location);
    if (const auto& thread = finding.thread) {
      write_detail("kernel",
                   fmt::format("{}, {}, block {}, thread {}", function_name(thread->kernel),
                               launch_text(thread->launch, thread->child), thread->block, thread->thread));
    }
    if (const auto& ptx = finding.location.ptx; ptx && has_source_line(finding.location)) {
      write_detail("ptx", ptx->instruction);
    }
    write_operands(finding.operands);
    write_stack(finding.location);
    if (finding.count > 1) write_detail("count", std::to_string(finding.count));
    for (const Related& related : finding.related) write_note(related);
    if (!finding.hint.empty()) out_ += fmt::format("{} {}\n", paint("hint:", kGreen), paint(finding.hint));
    out_ += "\n";
  }

  void write_note(const Related& note) {
    out_ += fmt::format("{} {} {}\n", paint(heading(note.place) + ":", kBold), paint("note:", kCyan),
                        paint(note.message));
    write_excerpt(note.place);
    if (note.place.call) write_callers(note.place);
  }

  void write_excerpt(const Place& place) {
    if (!has_source_line(place)) {
      lacks_device_lines_ |= place.ptx.has_value();
      // A call of `ptxemu launch` has no program behind it.
      lacks_host_lines_ |= !place.ptx && place.call && !place.stack.empty();
      if (place.ptx) write_source_line(place.ptx->line, place.ptx->instruction);
      return;
    }
    const SourceFrame& frame = *own_frame(place);
    has_script_ |= is_script_file(frame.file);
    const auto text = sources_.line(frame.file, frame.line);
    if (!text) return;
    write_source_line(frame.line, *text);
    if (frame.column == 0 || frame.column > std::min(text->size(), kMaxExcerptLength)) return;
    out_ += fmt::format("{} {}{}\n", paint("        |", kFaint),
                        blanks_under(text->substr(0, frame.column - 1)), paint("^", kGreen));
  }

  void write_source_line(uint32_t number, std::string_view text) {
    out_ +=
        fmt::format("{} {}{}\n", paint(fmt::format("{:7} |", number), kFaint),
                    paint(text.substr(0, kMaxExcerptLength)), text.size() > kMaxExcerptLength ? "..." : "");
  }

  void write_operands(const std::vector<OperandValue>& operands) {
    std::string list;
    for (const OperandValue& operand : operands) {
      list += fmt::format("{}{} = {}", list.empty() ? "" : ", ", operand.name, operand.text);
    }
    if (!list.empty()) write_detail("values", list);
  }

  // Of the library's frames inside the user's line, the outermost is the one that the user called. A script
  // shows that itself, so there the innermost says more.
  void write_stack(const Place& place) {
    const SourceFrame* own = own_frame(place);
    if (own != nullptr && own != place.stack.data() && !own[-1].function.empty()) {
      write_detail("inside",
                   describe(is_script_file(own[-1].file) && place.call ? place.stack.front() : own[-1]));
    }
    write_callers(place);
  }

  void write_callers(const Place& place) {
    const SourceFrame* own = own_frame(place);
    if (own == nullptr) return;
    size_t shown = 0;
    for (size_t i = own - place.stack.data() + 1; i < place.stack.size(); ++i) {
      if (is_library_file(place.stack[i].file) || is_package_file(place.stack[i].file)) continue;
      if (++shown > kMaxCallers) return write_detail("from", "...");
      write_detail("from", describe(place.stack[i]));
    }
  }

  void write_detail(std::string_view label, std::string_view text) {
    out_ += fmt::format("{} {}\n", paint(fmt::format("{:>8}:", label), kFaint), paint(text));
  }

  void write_advice(std::string_view text) {
    out_ += fmt::format("{} {} {}\n", paint("ptxemu:", kBold), paint("note:", kCyan), paint(text));
  }

  bool color_;
  bool lacks_device_lines_ = false;
  bool lacks_host_lines_ = false;
  bool has_script_ = false;  // whose user may never have run nvcc
  SourceLines sources_;
  std::string out_;
};

}  // namespace

std::string to_text(const Finding& finding, const SourceReader& sources) {
  return TextWriter(false, sources).write(finding);
}

std::string closing_line(const Report& report, bool color) {
  const RunSummary& run = report.summary;
  std::string line = run.reached_emulator
                         ? what_was_found(report) + what_was_dropped(run) + what_was_checked(run)
                         : "nothing reached the emulator, so nothing was checked";
  if (!run.finished) line += "; the run did not finish";
  return color ? fmt::format("\x1b[{}mptxemu: {}\x1b[0m\n", kBold, line) : "ptxemu: " + line + "\n";
}

std::string to_text(const Report& report, bool color) {
  return TextWriter(color, report.sources).write(report);
}

}  // namespace ptxemu
