#include "tools/debug/printer.h"

#include <fmt/ranges.h>

#include "emulator/common/address_map.h"
#include "emulator/common/host_stack.h"
#include "emulator/common/value_text.h"
#include "frontend/printer.h"
#include "report/places.h"
#include "report/report.h"
#include "tools/trace/printer.h"

namespace ptxemu::debug {
namespace {

std::string call_text(const HostCall& call) {
  const auto& [frames, own] = *call.stack;
  if (own >= frames.size() || frames[own].line == 0) return call.api;
  return fmt::format("{} at {}:{}", call.api, display_path(frames[own].file), frames[own].line);
}

std::string place_text(const Activation& place) {
  if (place.line == 0) return place.function;
  return fmt::format("{} at {}:{}", place.function, display_path(place.file), place.line);
}

std::string thread_text(const ThreadName& it) {
  return fmt::format("{}, block {}, thread {}", launch_text(it.launch, it.child), it.block, it.thread);
}

std::string point_text(const Breakpoint& point) {
  return fmt::format("{}: {}{}", point.title(), point.text,
                     point.condition ? " if " + point.condition_text : "");
}

std::string row_text(const ValueRow& row) {
  return row.address ? fmt::format("{:#x}:\t{}", *row.address, fmt::join(row.values, "\t"))
                     : row.values.front();
}

// PTX has no type for pointers, so an integer in the device's range is taken for one.
std::string number_text(const RegisterValue& it) {
  const bool is_address = !ptx::is_float(it.type) && it.bits >= kDeviceRangeStart && it.bits >> 47 == 0;
  return is_address ? fmt::format("{:#x}", it.bits) : value_text(it.type, it.bits);
}

std::string register_text(const RegisterValue& it) {
  return ptx::is_float(it.type) ? fmt::format("{} ({:#x})", number_text(it), it.bits) : number_text(it);
}

}  // namespace

struct AnswerPrinter::Writer {
  AnswerPrinter& printer;
  std::string out;

  template <class... T>
  void line(fmt::format_string<T...> format, T&&... values) {
    out += printable(fmt::format(format, std::forward<T>(values)...)) + '\n';
  }
  void source(const std::string& file, uint32_t number, std::string_view mark = "") {
    if (const auto text = printer.sources_.line(file, number)) line("{}{}\t{}", mark, number, *text);
  }

  void write(std::monostate) {}
  void write(const NamedValue& it) { line("{} = {}", it.name, it.value); }
  void write(const PtxLine& it) { line("{} {}:\t{}", it.has_run ? "ran" : "=>", it.line, it.text); }
  void write(const BreakpointSet& it) { line("{}", point_text(*it.point)); }
  void write(const Finding& it) {
    out += to_text(it, [this](const std::string& path) { return printer.capture_.source(path); });
  }
  void write(const FrameSummary& it) {
    line("#{:<2} {}{}", it.level, place_text(*it.place), it.is_inlined ? " (inlined)" : "");
  }
  void write(const WatchBound& it) {
    line("{}: {} is at {:#x}, as launch {} has it.", it.point->title(), it.point->text,
         *std::get<Watch>(it.point->what).address, it.launch);
  }

  void write(const LibraryWrite& it) {
    line("{}: {} is written by {}.", it.point->title(), it.point->text, call_text(*it.call->call));
  }

  void write(const Stopped& stop) {
    if (stop.focus == Stopped::Focus::SwitchedElsewhere)
      line("That thread never comes to this instruction, so this is where it goes next, or ends.");
    if (stop.point) line("{}: {}", stop.point->title(), stop.point->text);
    if (stop.point && std::holds_alternative<Watch>(stop.point->what)) {
      write(NamedValue{"Old value", stop.hit.old_value});
      write(NamedValue{"New value", stop.hit.new_value});
    }
    if (stop.hit.caught != nullptr) write(stop.hit.caught->finding);
    if (!stop.hit.remark.empty()) line("{}", stop.hit.remark);
    const std::string heading = thread_text(stop.thread) + stop.place.function;
    if (std::exchange(printer.last_heading_, heading) != heading || stop.point ||
        stop.focus != Stopped::Focus::Kept)
      line("[{}] {}", thread_text(stop.thread), place_text(stop.place));
    source(stop.place.file, stop.place.line);
    if (stop.instruction) write(*stop.instruction);
    write(stop.displays);
    if (!stop.returned) return;
    if (stop.returned->value) return line("Value returned is {}", *stop.returned->value);
    line("Value returned has type {}. Its contents are not recorded.", spelling_of(*stop.returned->type));
  }

  void write(const RanOut& it) {
    printer.last_heading_.clear();
    for (const Breakpoint& point : it.unbound_watches)
      line("{}: {} meant no memory in any launch. Without nvcc -G, say arg0:f32[5].", point.title(),
           point.text);
    line("The capture {}.", it.at_end ? "has ended" : "is at its start");
  }

  void write(const std::vector<Breakpoint>& points) {
    if (points.empty()) line("There are no breakpoints, watchpoints or catchpoints.");
    for (const Breakpoint& point : points)
      line("{}{}, hit {}", point_text(point), point.enabled ? "" : " (disabled)",
           count_of(point.hits, "time"));
  }

  void write(const Backtrace& it) {
    for (const FrameSummary& frame : it.frames) write(frame);
    if (it.launched_by) line("    launched by {}", place_text(*it.launched_by));
  }

  void write(const SelectedFrame& it) {
    if (it.thread) line("[{}]", thread_text(*it.thread));
    write(it.frame);
    source(it.frame.place->file, it.frame.place->line);
  }

  void write(const SourceListing& it) {
    for (uint32_t at = it.first; at < it.first + it.count; ++at)
      source(it.file, at, at == it.current ? "> " : "  ");
  }

  void write(const std::vector<PtxLine>& disassembly) {
    for (const PtxLine& it : disassembly) {
      if (it.heading != nullptr) source(it.heading->file, it.heading->line);
      line("{} {:>6}:  {}", it.is_current ? "=>" : "  ", it.line, it.text);
    }
  }

  void write(const Displays& displays) {
    for (const auto& [number, it] : displays) line("{}: {} = {}", number, it.name, it.value);
  }

  void write(const std::vector<ValueRow>& rows) {
    for (const ValueRow& row : rows) line("{}", row_text(row));
  }

  // Neighbours that agree share a line.
  void write(const LaneValues& it) {
    for (size_t first = 0, last = 0; first < it.lanes.size(); first = ++last) {
      while (last + 1 < it.lanes.size() && it.lanes[last + 1] == it.lanes[first]) ++last;
      line("{:<12} {}",
           first == last ? fmt::format("lane {}:", first) : fmt::format("lanes {}-{}:", first, last),
           row_text(it.lanes[first]));
    }
  }

  void write(const TypeRef& type) {
    line("type = {}", spelling_of(*type));
    for (const Field& field : type->fields) {
      line("  at byte {}: {} {}{}", field.offset, spelling_of(*field.type),
           field.name.empty() ? "(base)" : field.name,
           field.bits != 0 ? fmt::format(" : {}", field.bits) : "");
    }
  }

  void write(const Variables& it) {
    if (it.values.empty()) line("No {}.", it.are_arguments ? "arguments" : "locals");
    for (const NamedValue& value : it.values) write(value);
  }

  void write(const Operands& it) {
    write(it.instruction);
    for (const RegisterValue& value : it.sources) line("  {} = {}", value.name, register_text(value));
    for (const RegisterValue& value : it.results) line("  {} <- {}", value.name, register_text(value));
  }

  void write(const std::vector<RegisterValue>& registers) {
    for (const RegisterValue& value : registers) line("{:<8} {}", value.name, register_text(value));
  }

  void write(const LineValues& lines) {
    if (lines.empty()) line("The thread has computed nothing yet.");
    std::string last_file;
    for (const auto& [place, values] : lines) {
      const auto& [file, number] = place;
      if (std::exchange(last_file, file) != file) line("{}:", display_path(file));
      std::string texts;
      for (const RegisterValue& value : values) texts += (texts.empty() ? "" : ", ") + number_text(value);
      line("{:>5}  {:<16} {}", number, texts, unindented(printer.sources_.line(file, number).value_or("")));
    }
  }

  void write(const Why& it) {
    if (it.value) write(*it.value);
    out += to_text(*it.trace, it.explanation, {});
  }

  void write(const LaunchList& it) {
    auto call = it.calls.begin();
    const auto write_calls_before = [&](size_t event) {
      for (; call != it.calls.end() && call->event < event; ++call) line("       {}", call_text(*call->call));
    };
    for (const capture::CapturedLaunch* launch : it.launches) {
      write_calls_before(launch->event);
      line("{} {:<4} {}<<<{}, {}>>>", launch == it.current ? '*' : ' ', launch->config.number,
           bare_name(demangle(launch->kernel)), launch->config.grid, launch->config.block);
    }
    write_calls_before(SIZE_MAX);
  }

  void write(const std::vector<WarpSummary>& warps) {
    line("  {:<5} {:<12} {:<11} {:<11} {}", "warp", "first thread", "live", "active", "where");
    for (const WarpSummary& warp : warps) {
      std::string where = warp.last == nullptr    ? "not started"
                          : !warp.live            ? "exited"
                          : warp.place == nullptr ? "in a library"
                                                  : place_text(*warp.place);
      if (warp.last != nullptr && warp.live && !warp.active)
        where += ", after " + ptx::print_mnemonic(*warp.last);
      line("{} {:<5} {:<12} {:#010x}  {:#010x}  {}", warp.active ? '*' : ' ', &warp - warps.data(),
           fmt::format("{}", warp.first_thread), warp.live.bits, warp.active.value_or(LaneMask{}).bits,
           where);
    }
  }

  void write(const std::vector<const Finding*>& findings) {
    if (findings.empty()) line("The default checks find nothing.");
    for (const Finding* finding : findings) write(*finding);
  }
};

std::string AnswerPrinter::text_of(const Answer& answer) {
  Writer writer{*this};
  std::visit([&](const auto& it) { writer.write(it); }, answer);
  return std::move(writer.out);
}

}  // namespace ptxemu::debug
