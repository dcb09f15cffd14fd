// A trace for people. Each heading (launch, warp, source line) is printed when it changes.
#include <algorithm>
#include <cctype>

#include "support/bits.h"
#include "tools/trace/printer.h"

namespace ptxemu::trace {
namespace {

constexpr size_t kStepColumn = 12;  // where the instruction starts, after the step's number
constexpr size_t kRowLength = 100;  // of a list of values
constexpr size_t kMostArgument = 66;

using trace::to_string;

// "lanes 0-3,8"
std::string to_string(LaneMask lanes) {
  std::string text = lanes.count() == 1 ? "lane" : "lanes";
  for (char separator = ' '; lanes; separator = ',') {
    const unsigned first = lanes.first();
    const unsigned count = std::countr_one(lanes.bits >> first);
    text += fmt::format("{}{}", separator, first);
    if (count > 1) text += fmt::format("-{}", first + count - 1);
    lanes -= LaneMask::below(first + count);
  }
  return text;
}

std::string to_string(const Endpoint& side) { return fmt::format("{} {:#x}", side.memory, side.address); }

std::string to_string(const Extent& extent) {
  std::string text = count_of(extent.row_bytes, "byte");
  if (extent.rows != 1) text = fmt::format("{} rows of {}", extent.rows, text);
  return extent.slices != 1 ? fmt::format("{} slices of {}", extent.slices, text) : text;
}

std::string bits_text(ptx::Type type, uint64_t bits) {
  return ptx::is_float(type) ? value_and_bits(type, bits) : to_string(Datum{type, bits});
}

// One operand, or an address, in some lanes.
struct Row {
  std::string label;
  ptx::Type type;
  Lanes<uint64_t> bits{};
};

bool is_plain_number(const Operand& operand) {
  return operand.home == Home::Constant && !ptx::is_float(operand.type) && !operand.name.empty() &&
         (operand.name[0] == '-' || std::isdigit(static_cast<uint8_t>(operand.name[0])) != 0);
}

std::vector<Row> rows_of(const Step& step, LaneMask lanes) {
  const Op& op = *step.op;
  std::vector<Row> rows;
  const auto add = [&](std::string label, ptx::Type type, const auto& bits_in) {
    Row& row = rows.emplace_back(Row{std::move(label), type});
    for (const unsigned lane : lanes) row.bits[lane] = bits_in(lane);
  };
  if (op.access) add("address =", ptx::Type::B64, [&](unsigned lane) { return step.address(lane); });
  for (size_t i = op.access ? 1 : 0; i < op.sources.size(); ++i) {
    const Operand& source = op.sources[i];
    const std::string label = name_of(source) + " =";
    const bool is_repeat = !source.name.empty() && std::ranges::count(rows, label, &Row::label) != 0 &&
                           ptx::bits_of(source.type) < 64;  // the halves of a b128 share a name
    if (is_plain_number(source) || is_repeat) continue;
    add(label, source.type, [&](unsigned lane) { return step.sources[i].at(lane); });
  }
  for (size_t i = 0; i < op.results.size(); ++i) {
    add(name_of(op.results[i]) + " <-", op.results[i].type,
        [&](unsigned lane) { return step.results[i].at(lane); });
  }
  for (size_t i = 0; i < op.extras.size(); ++i) {
    const bool is_written = op.access && i % 2 != 0;
    if (op.access && !is_written && !op.results.empty()) continue;  // the result has told it
    add(!op.access   ? op.extras[i].name
        : is_written ? "memory <-"
                     : "memory =",
        op.extras[i].type, [&](unsigned lane) { return step.extras[i].at(lane); });
  }
  return rows;
}

void print_moves(const Visit& visit) {
  constexpr size_t kMostMoves = 32;
  size_t count = 0;
  for (const auto& [to, from, bytes, lane] : visit.step.moves) {
    if (visit.step.moved == MoveKind::Pass || !visit.wanted.has(lane) || ++count > kMostMoves) continue;
    say("{:{}}lane {}: {}{}{}", "", kStepColumn + 2, lane, count_of(bytes, "byte"),
        from != 0 ? fmt::format(" from {:#x}", from) : "", to != 0 ? fmt::format(" to {:#x}", to) : "");
  }
  if (count > kMostMoves) say("{:{}}and {} more", "", kStepColumn + 2, count - kMostMoves);
}

const char* verb_of(bool reads, bool writes) { return !writes ? "reads" : reads ? "updates" : "writes"; }

// The values on one short line, if they have a pattern.
std::optional<std::string> summary_of(const Row& row, LaneMask lanes) {
  std::vector<uint64_t> values;
  LaneMask nonzero;
  for (const unsigned lane : lanes) {
    values.push_back(row.bits[lane]);
    if (row.bits[lane] != 0) nonzero |= LaneMask::only(lane);
  }
  const auto text = [&](size_t index) { return bits_text(row.type, values[index]); };
  const auto strides_by = [&](uint64_t stride) {
    return std::ranges::adjacent_find(values, [&](uint64_t a, uint64_t b) {
             return ((b - a - stride) & low_bits(ptx::bits_of(row.type))) != 0;
           }) == values.end();
  };
  if (strides_by(0)) return text(0);
  if (row.type == ptx::Type::Pred) return "true in " + to_string(nonzero);
  if (ptx::is_float(row.type) || values.size() < 4 || !strides_by(values[1] - values[0])) return std::nullopt;
  return fmt::format("{}, {}, ... {}", text(0), text(1), text(values.size() - 1));
}

void print_row(const Row& row, LaneMask lanes, size_t indent) {
  if (const auto summary = summary_of(row, lanes)) return say("{:{}}{} {}", "", indent, row.label, *summary);

  std::vector<std::string> cells;
  size_t width = 0;
  for (const unsigned lane : lanes) {
    cells.push_back(fmt::format("{:2}: {}", lane, bits_text(row.type, row.bits[lane])));
    width = std::max(width, cells.back().size() + 2);
  }
  const size_t columns = std::bit_floor(std::max<size_t>(1, kRowLength / width));
  for (size_t first = 0; first < cells.size(); first += columns) {
    std::string text;
    for (size_t i = first; i < std::min(first + columns, cells.size()); ++i) {
      text.resize((i - first) * width, ' ');
      text += cells[i];
    }
    say("{:{}}{:{}} {}", "", indent, first == 0 ? row.label : "", row.label.size(), text);
  }
}

class TextPrinter final : public Printer {
 public:
  TextPrinter(const Trace& trace, std::string target)
      : trace_(trace), places_(trace), target_(std::move(target)) {}

  void print(const Event& event) override {
    const std::string text = std::visit([&](const auto& what) { return describe(what); }, event.what);
    if (text.empty()) return;
    const Line line = places_.line_of(event.stack);
    const bool is_call = !event.api.empty() && !std::holds_alternative<Launch>(event.what) &&
                         !std::holds_alternative<LaunchEnd>(event.what);
    if (warp_) say("");
    say("{}{}{}{}", is_call ? event.api : "", is_call ? ": " : "", text,
        line.file != nullptr ? "  at " + places_.name_of(line) : "");
    warp_.reset();
  }

  void print(const Visit& visit) override {
    const Step& step = visit.step;
    if (launch_ != visit.launch.id()) print(visit.event);
    if (const std::pair warp{step.cta, step.warp}; warp_ != warp) {
      warp_ = warp;
      line_ = {};
      say("");
      say("block {}, warp {}, from thread {}", visit.block(), step.warp, visit.thread(0));
    }
    if (const Line line = line_of(visit); line != line_) {
      line_ = line;
      say("  {}  {}", places_.name_of(line), places_.excerpt(line));
    }

    std::string notes;
    if (step.is_landing()) {
      notes += "  [lands]";
    } else if (!visit.lanes) {
      notes += "  [skipped]";
    } else if (step.executed != LaneMask::all()) {
      notes += fmt::format("  [{}]", to_string(step.executed));
    }
    if (step.op->glue) notes += "  [glue]";
    say("{:{}}  {}{}{}", step.number, kStepColumn - 2, step.op->instruction.text, notes, fusion_note(visit));
    print_moves(visit);
    if (!visit.lanes) return;
    for (const Row& row : rows_of(step, visit.lanes)) print_row(row, visit.lanes, kStepColumn + 2);
  }

  void print(const Match& match) override {
    const Visit& visit = match.visit;
    const Step& step = visit.step;
    const Line line = line_of(visit);
    const unsigned lane = match.lanes.first();
    say("{}: {} {} at step {}", places_.name_of(line), is_flush() ? "a value" : target_,
        is_flush()   ? "is flushed to zero"
        : match.born ? "is born"
                     : "appears",
        step.number);
    if (const std::string text = places_.excerpt(line); !text.empty()) say("    {}", text);
    say("  {}, block {}, thread {}{}", places_.title_of(visit.launch), visit.block(), visit.thread(lane),
        match.lanes.count() > 1 ? fmt::format(" and {} more of its warp", match.lanes.count() - 1) : "");
    say("  {}{}", step.op->instruction.text, fusion_note(visit));
    for (const Row& row : rows_of(step, LaneMask::only(lane))) print_row(row, LaneMask::only(lane), 4);
    say("");
  }

  void print(const ElementAccess& access) override {
    const Visit& visit = access.visit;
    std::string values = access.read ? " = " + to_string(*access.read) : "";
    if (access.written) values += " <- " + to_string(*access.written);
    say("{}: {} {} {}{}  (step {}, {}, block {}, thread {})", places_.name_of(line_of(visit)),
        visit.step.op->mnemonic, verb_of(access.reads, access.writes), to_string(access.element), values,
        visit.step.number, places_.title_of(visit.launch), visit.block(), visit.thread(access.lane));
  }

  void print(const LibraryMatch& match) override {
    const Line line = places_.line_of(match.event.stack);
    say("{}{} is born in {}, at {}", line.file != nullptr ? places_.name_of(line) + ": " : "", target_,
        match.event.api, match.output().element_name(match.rank));
  }

  void print(const CallAccess& access) override {
    const Line line = places_.line_of(access.event.stack);
    say("{}{} {} {}", line.file != nullptr ? places_.name_of(line) + ": " : "",
        access.event.api.empty() ? "the host" : access.event.api, verb_of(access.reads, access.writes),
        target_);
  }

  using Printer::finish;
  void finish(const Tally& tally) override {
    if (is_flush()) return say("values are flushed to zero in {}", count_of(tally.births, "step"));
    if (tally.library_births != 0)
      say("{} is born in {}", target_, count_of(tally.library_births, "library operation"));
    if (tally.appearances == 0)
      return say("{} does not appear{}", target_, tally.library_births != 0 ? " in any kernel" : "");
    say("{} appears in {}, and is born in {}", target_, count_of(tally.appearances, "step"),
        tally.births == 0 ? "none" : std::to_string(tally.births));
  }

  void finish(const Elements& elements, const AccessTally& tally) override {
    const std::string launch = elements.launch ? " for " + places_.title_of(*elements.launch) : "";
    say("{} is at {} {:#x}{}: {}, {}", target_, ptx::name_of(elements.array.space), elements.bytes.address,
        launch, count_of(tally.reads, "read"), count_of(tally.writes, "write"));
  }

 private:
  static std::string describe(std::monostate) { return ""; }
  static std::string describe(const Allocate& it) {
    return fmt::format("allocate {} at {} {:#x}{}{}", count_of(it.bytes, "byte"), it.memory, it.address,
                       it.name.empty() ? "" : " for ", demangle(it.name));
  }
  static std::string describe(const Free& it) {
    return fmt::format("free {} at {} {:#x}", count_of(it.bytes, "byte"), it.memory, it.address);
  }
  static std::string describe(const Copy& it) {
    return fmt::format("copy {} from {} to {}", to_string(it.extent), to_string(it.from), to_string(it.to));
  }
  static std::string describe(const Set& it) {
    return fmt::format("set {} at {} to {:#x}", to_string(it.extent), to_string(it.to), it.value);
  }
  static std::string describe(const LibraryOperation& it) {
    std::string text;
    for (const Tensor& tensor : it.tensors) {
      std::string shape;
      for (const Axis& axis : tensor.axes)
        shape += fmt::format("{}{}", shape.empty() ? "" : " x ", axis.count);
      text += fmt::format("{}{} {} ({}{}[{}] {})", text.empty() ? "" : ", ",
                          tensor.role == Tensor::Role::Input ? "read" : "write", tensor.name,
                          tensor.parts == 2 ? "complex " : "", ptx::name_of(tensor.type), shape,
                          tensor.on_host ? "on the host" : fmt::format("at {:#x}", tensor.address));
    }
    return it.was_computed ? text : text + "  [failed]";
  }
  static std::string describe(const LaunchEnd& it) {
    return it.fault.empty() ? "" : fmt::format("launch {} stopped: {}", it.number, it.fault);
  }
  std::string describe(const Launch& it) {
    launch_ = it.id();
    if (it.part != 0) return fmt::format("{} goes on", launch_text(it.number, it.child));
    std::string arguments;
    for (const Variable& parameter : trace_.kernels[it.kernel].parameters) {
      arguments += (arguments.empty() ? "" : ", ") + shortened(argument_text(it, parameter), kMostArgument);
    }
    const std::string extent = !it.program     ? "  [not traced]"
                               : it.only_block ? fmt::format("  [only block {}]", *it.only_block)
                                               : "";
    return fmt::format("{}: {}<<<{}, {}{}>>>({}){}", launch_text(it.number, it.child),
                       places_.title_of(it.kernel), it.grid, it.block,
                       it.dynamic_shared_bytes != 0 ? fmt::format(", {}", it.dynamic_shared_bytes) : "",
                       arguments, extent);
  }

  bool is_flush() const { return target_ == "flushed"; }
  Line line_of(const Visit& visit) const {
    return places_.line_of(visit.step.program, visit.step.op->instruction, visit.stack);
  }
  std::string fusion_note(const Visit& visit) {
    return places_.fusion_note(visit.step.program, *visit.step.op, visit.stack);
  }

  const Trace& trace_;
  Places places_;
  const std::string target_;
  std::optional<Launch::Identity> launch_;
  std::optional<std::pair<uint64_t, uint32_t>> warp_;
  Line line_;
};

}  // namespace

std::unique_ptr<Printer> make_text_printer(const Trace& trace, std::string target) {
  return std::make_unique<TextPrinter>(trace, std::move(target));
}

}  // namespace ptxemu::trace
