

#include <cmath>
#include <unordered_map>

#include "tools/trace/printer.h"

namespace ptxemu::trace {
namespace {

constexpr std::string_view kCsvHeading =
    "step,launch,kernel,block_x,block_y,block_z,warp,file,line,ptx_line,opcode,lane,thread_x,thread_y,thread_"
    "z,space,"
    "address,role,name,part,type,bits,class,value,child\n";

const char* name_of(FloatClass kind) {
  constexpr const char* kNames[] = {"zero", "subnormal", "normal", "inf", "nan"};
  return kNames[static_cast<size_t>(kind)];
}

// A row is three runs of cells: the step's, the thread's and the value's. Each is made once.
class Table final : public Printer {
 public:
  Table(const Definitions& definitions, TableFormat format)
      : places_(definitions), csv_(format == TableFormat::Csv) {
    if (csv_) std::fputs(kCsvHeading.data(), stdout);
  }

  using Printer::print;
  void print(const Visit& visit) override {
    const Step& step = visit.step;
    const Op& op = *step.op;
    if (step.is_landing()) return;
    start_step(visit);
    const bool has_values = visit.lanes && (!op.sources.empty() || !op.results.empty());
    if (!has_values) {
      for (const char* name : {"lane", "thread_x", "thread_y", "thread_z", "space", "address", "role", "name",
                               "part", "type", "bits", "class", "value"}) {
        put_null(name);
      }
      end_row();
    }
    const size_t step_cells = row_.size();
    for (const unsigned lane : has_values ? visit.lanes : LaneMask{}) {
      row_.resize(step_cells);
      put_thread(visit, lane);
      for (size_t i = 0; i < op.sources.size(); ++i)
        put_values("operand", op.sources[i], step.sources[i].at(lane));
      for (size_t i = 0; i < op.results.size(); ++i)
        put_values("result", op.results[i], step.results[i].at(lane));
      for (size_t i = 0; op.access && i < op.extras.size(); ++i)
        put_values("memory", op.extras[i], step.extras[i].at(lane));
    }
    std::fwrite(rows_.data(), 1, rows_.size(), stdout);
    rows_.clear();
  }

 private:
  void start_step(const Visit& visit) {
    const Step& step = visit.step;
    const auto [kernel, is_new] = kernels_.try_emplace(visit.launch.kernel);
    if (is_new) kernel->second = demangle(places_.definitions().kernel_name(visit.launch));
    const Line line = places_.line_of(step.program, step.op->instruction, visit.stack);
    child_ = std::to_string(visit.launch.child);
    row_.clear();
    put("step", step.number);
    put("launch", visit.launch.number);
    put_text("kernel", kernel->second);
    put("block_x", visit.block().x);
    put("block_y", visit.block().y);
    put("block_z", visit.block().z);
    put("warp", step.warp);
    put_text("file", line.file->path);
    put("line", line.number);
    put("ptx_line", step.op->instruction.line);
    put_text("opcode", step.op->mnemonic);
  }

  void put_thread(const Visit& visit, unsigned lane) {
    const Dim3 thread = visit.thread(lane);
    put("lane", lane);
    put("thread_x", thread.x);
    put("thread_y", thread.y);
    put("thread_z", thread.z);
    if (const auto& access = visit.step.op->access) {
      put_text("space",
               std::string(access->space == ptx::Space::Generic ? "generic" : ptx::name_of(access->space)));
      put("address", visit.step.address(lane));
    } else {
      put_null("space");
      put_null("address");
    }
  }

  // Readers guess a column's type from its first rows, so a value always looks like a float.
  void put_values(const std::string& role, const Operand& operand, uint64_t bits) {
    const size_t thread_cells = row_.size();
    const Datum whole{operand.type, bits};
    for (unsigned part = 0; part < whole.elements(); ++part) {
      const Datum value = whole.element(part);
      put_text("role", role);
      put_text("name", trace::name_of(operand));
      put("part", part);
      put_text("type", std::string(ptx::name_of(value.type)));
      // Without the underscore, DuckDB takes the column for signed numbers, and fails at the first negative
      // double.
      put_raw("bits", fmt::format("\"0x{}{:x}\"", csv_ ? "_" : "", value.bits));
      ptx::is_float(value.type) ? put_text("class", name_of(value.float_class())) : put_null("class");
      std::string number = fmt::format("{}", value.number());
      if (number.find_first_not_of("-0123456789") == std::string::npos) number += ".0";
      value.is_finite() || csv_ ? put_raw("value", std::isnan(value.number()) ? "nan" : number)
                                : put_null("value");
      end_row();
      row_.resize(thread_cells);
    }
  }

  void put_raw(std::string_view column, std::string_view cell) {
    if (!row_.empty()) row_ += ',';
    if (!csv_) row_.append("\"").append(column).append("\":");
    row_ += cell;
  }
  void put(std::string_view column, uint64_t number) { put_raw(column, std::to_string(number)); }
  void put_null(std::string_view column) { put_raw(column, csv_ ? "" : "null"); }
  void put_text(std::string_view column, const std::string& text) {
    auto known = cells_.find(text);
    if (known == cells_.end()) known = cells_.emplace(text, quoted(printable(text))).first;
    put_raw(column, known->second);
  }

  // A spreadsheet would take a cell that starts with one of these signs for a formula.
  std::string quoted(const std::string& text) const {
    std::string cell = csv_ && text.find_first_of("=+-@\t") == 0 ? "\"'" : "\"";
    for (const char each : text) {
      if (each == '"' || (!csv_ && (each == '\\' || each == '\t'))) cell += csv_ ? '"' : '\\';
      cell += each == '\t' && !csv_ ? 't' : each;
    }
    return cell + '"';
  }

  void end_row() {
    put_raw("child", child_);
    rows_.append(csv_ ? "" : "{").append(row_).append(csv_ ? "\n" : "}\n");
  }

  Places places_;
  const bool csv_;
  std::map<Id, std::string> kernels_;
  std::unordered_map<std::string, std::string> cells_;
  std::string child_;
  std::string row_;
  std::string rows_;
};

}  // namespace

std::unique_ptr<Printer> make_table_printer(const Definitions& definitions, TableFormat format) {
  return std::make_unique<Table>(definitions, format);
}

}  // namespace ptxemu::trace
