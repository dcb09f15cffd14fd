// Statistics for people: for each kernel, its busiest opcodes and lines, and then the lines that waste
// something.
#include <algorithm>
#include <functional>

#include "tools/trace/printer.h"

namespace ptxemu::trace {
namespace {

constexpr size_t kUsualOpcodes = 12;
constexpr size_t kUsualLines = 40;
constexpr size_t kMostExcerpt = 60;

using Cells = std::vector<std::string>;

double ratio(uint64_t part, uint64_t whole) {
  return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}
std::string share(uint64_t part, uint64_t whole) { return fmt::format("{:.1f}%", 100 * ratio(part, whole)); }
std::string mean(uint64_t sum, uint64_t count) { return fmt::format("{:.1f}", ratio(sum, count)); }
std::string brief(const std::optional<Datum>& value) {
  return value ? fmt::format("{:.6g}", value->number()) : "-";
}

// The first column names the row. It is text, and so is any after the numbers.
void print_table(Cells heading, std::vector<Cells> rows, size_t left_out) {
  if (rows.empty()) return;
  const size_t last_number = heading.size() - 1;
  rows.insert(rows.begin(), std::move(heading));
  std::vector<size_t> widths(last_number + 2);
  for (const Cells& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  say("");
  for (const Cells& row : rows) {
    std::string text;
    for (size_t i = 0; i < row.size(); ++i) {
      text += i == 0 || i > last_number ? fmt::format("  {:<{}}", row[i], widths[i])
                                        : fmt::format("  {:>{}}", row[i], widths[i]);
    }
    say("{}", text);
  }
  if (left_out != 0) say("  and {} more; --limit N or --all shows them", left_out);
}

class KernelText {
 public:
  KernelText(Places& places, const KernelStats& kernel, const TextLimits& limits)
      : places_(places), kernel_(kernel), limits_(limits) {}

  void print() {
    const Counts& total = kernel_.total;
    say("{}: {} in {}, with {} lanes active; {} of {} branches diverge",
        bare_name(demangle(places_.definitions().names[kernel_.name].text)),
        count_of(total.instructions, "instruction"), count_of(kernel_.launches, "launch"),
        mean(total.active_lanes, total.instructions), total.divergent_branches, total.branches);
    print_opcodes();
    print_lines(
        {"line", "instructions", "share", "lanes"}, [](const Counts& it) { return it.instructions; },
        [&](const Counts& it) {
          return Cells{std::to_string(it.instructions), share(it.instructions, total.instructions),
                       mean(it.active_lanes, it.instructions)};
        });
    print_lines(
        {"divergence", "branches", "divergent"}, [](const Counts& it) { return it.divergent_branches; },
        [](const Counts& it) {
          return Cells{std::to_string(it.branches), std::to_string(it.divergent_branches)};
        });
    print_lines(
        {"uncoalesced", "requests", "sectors each", "ideal"},
        [](const Counts& it) { return it.global.cost - it.global.least_cost; },
        [](const Counts& it) {
          return Cells{std::to_string(it.global.requests), mean(it.global.cost, it.global.requests),
                       mean(it.global.least_cost, it.global.requests)};
        });
    print_lines(
        {"bank conflicts", "requests", "passes each", "conflicts"},
        [](const Counts& it) { return it.shared.cost - it.shared.least_cost; },
        [](const Counts& it) {
          return Cells{std::to_string(it.shared.requests), mean(it.shared.cost, it.shared.requests),
                       std::to_string(it.shared.cost - it.shared.least_cost)};
        });
    print_lines(
        {"tiles and texels", "requests", "global bytes", "sectors", "shared bytes"},
        [](const Counts& it) { return it.tiles.global_bytes + it.tiles.shared_bytes; },
        [](const Counts& counts) {
          const TileTraffic& it = counts.tiles;
          return Cells{std::to_string(it.requests), std::to_string(it.global_bytes),
                       std::to_string(it.sectors), std::to_string(it.shared_bytes)};
        });
    print_lines(
        {"floats", "least", "greatest", "nearest 0", "subnormal", "inf", "nan"},
        [](const Counts& it) { return it.floats.values; },
        [](const Counts& counts) {
          const FloatRange& it = counts.floats;
          return Cells{brief(it.least),
                       brief(it.greatest),
                       brief(it.smallest),
                       std::to_string(it.subnormals),
                       std::to_string(it.infinities),
                       std::to_string(it.nans)};
        });
  }

 private:
  size_t most(size_t usual) const { return limits_.limit.value_or(limits_.all ? SIZE_MAX : usual); }

  void print_opcodes() const {
    std::vector<std::pair<std::string, uint64_t>> opcodes;
    for (const auto& [name, counts] : kernel_.opcodes) opcodes.emplace_back(name, counts.instructions);
    std::ranges::stable_sort(opcodes, std::greater(), [](const auto& it) { return it.second; });
    std::vector<Cells> rows;
    for (const auto& [name, count] :
         std::span(opcodes).first(std::min(opcodes.size(), most(kUsualOpcodes)))) {
      rows.push_back({name, std::to_string(count), share(count, kernel_.total.instructions)});
    }
    print_table({"opcode", "instructions", "share"}, rows, opcodes.size() - rows.size());
  }

  // The lines of the greatest weight, in the order of the source.
  void print_lines(Cells heading, uint64_t (*weight)(const Counts&),
                   const std::function<Cells(const Counts&)>& cells) {
    std::vector<const LineStats*> lines;
    for (const LineStats& line : kernel_.lines) {
      if (weight(line.counts) != 0) lines.push_back(&line);
    }
    const size_t count = lines.size();
    std::ranges::stable_sort(lines, std::greater(),
                             [&](const LineStats* line) { return weight(line->counts); });
    lines.resize(std::min(count, most(kUsualLines)));
    std::ranges::sort(lines);
    std::vector<Cells> rows;
    for (const LineStats* each : lines) {
      const Line line = places_.line_of(each->program, *each->instruction, each->stack);
      Cells& row = rows.emplace_back(cells(each->counts));
      row.insert(row.begin(), places_.name_of(line));
      row.push_back(shortened(places_.excerpt(line), kMostExcerpt));
    }
    print_table(std::move(heading), std::move(rows), count - lines.size());
  }

  Places& places_;
  const KernelStats& kernel_;
  const TextLimits& limits_;
};

}  // namespace

void print_text(const Trace& trace, const std::vector<KernelStats>& kernels, const TextLimits& limits) {
  Places places(trace);
  for (const KernelStats& kernel : kernels) {
    if (&kernel != &kernels.front()) say("");
    KernelText(places, kernel, limits).print();
  }
}

}  // namespace ptxemu::trace
