#include "emulator/record/definitions.h"

#include <algorithm>

#include "emulator/common/cluster_shape.h"
#include "emulator/common/lanes.h"
#include "emulator/lower/decode.h"
#include "emulator/record/wire.h"

namespace ptxemu::trace {

namespace {

constexpr uint32_t kWidestAccess = 1024;
constexpr uint64_t kMostThreads = 1024;

// Glue is stored with the text of the instruction that it serves, so its dataflow must tell what it does.
OpForm form_of(const Op& op) {
  using enum Opcode;
  constexpr Opcode kGlue[] = {FrameAddress, Mov, Resize, Selp, Scratch, Movmatrix, Ld, St, Red, BarWarp};
  static_assert(std::size(kGlue) == std::size(kDataflowNames));
  const auto* name = std::ranges::find(kDataflowNames, op.dataflow_name);
  const OpForm glue{name == std::end(kDataflowNames) ? Scratch : kGlue[name - kDataflowNames]};
  const OpForm written = decode(op.mnemonic);
  if (written.is(Mma, TmemPlace) && glue.is(Ld)) return {LdFragment};
  return written.dataflow() != glue.dataflow() || (op.glue && glue.is(Resize)) ? glue : written;
}

matrix::Fragment restored(const Fragment& stored) {
  matrix::Fragment fragment{stored.type};
  for (const auto [operand, lane, bit] : stored.rows) fragment.rows.push_back({operand, lane, bit});
  for (const auto [operand, lane, bit] : stored.columns) fragment.columns.push_back({operand, lane, bit});
  return fragment;
}

// As far as its elements' origins go.
matrix::Operation restored(const Matrices& it) {
  if (!it.b || !it.c) return {matrix::Rearrangement{restored(it.a), restored(it.d)}};
  matrix::Product product{restored(it.a), restored(*it.b), restored(*it.c), restored(it.d), {}, it.use_c};
  if (it.metadata) product.metadata = restored(*it.metadata);
  if (it.a_scales && it.b_scales) {
    product.a_scales = restored(*it.a_scales);
    product.b_scales = restored(*it.b_scales);
  }
  if (!it.metadata && !it.rows_of_b.empty()) product.summation = matrix::Summation::Quads;
  return {product};
}

void complete(Op& op) {
  std::string_view text = op.instruction.text;
  if (text.starts_with('@')) text.remove_prefix(text.find(' ') + 1);
  op.mnemonic = text.substr(0, text.find(' '));
  static_cast<OpForm&>(op) = form_of(op);
  if (op.matrices) op.matrix = restored(*op.matrices);
}

bool fits(const matrix::Fragment& fragment, size_t rows, size_t columns, size_t operands) {
  constexpr size_t kLongestSide = 1024;
  if (fragment.rows.size() != rows || fragment.columns.size() != columns ||
      std::max(rows, columns) > kLongestSide || fragment.bits() - 1 >= 64)
    return false;
  for (size_t i = 0; i < rows * columns; ++i) {
    const matrix::Place place = fragment.at(i / columns, i % columns);
    if (place.operand >= operands || place.lane >= kWarpSize || place.bit > 64 - fragment.bits())
      return false;
  }
  return true;
}

bool fits(const matrix::Operation& operation, const Op& op) {
  const size_t rows = operation.result().rows.size();
  const size_t columns = operation.result().columns.size();
  const size_t sources = op.sources.size();
  if (!fits(operation.result(), rows, columns, op.results.size())) return false;
  const matrix::Product* it = operation.product();
  if (it == nullptr) return fits(operation.rearrangement()->from, rows, columns, sources);
  const size_t terms = it->a.columns.size();
  const size_t depth = it->b.rows.size();
  for (size_t term = 0; term < terms; ++term) {
    if (it->row_of_b(rows - 1, term, Matrices::kChoices - 1) >= depth) return false;
  }
  if (const size_t parts = it->a_scales ? it->a_scales->columns.size() : 0;
      it->a_scales &&
      !(fits(*it->a_scales, rows, parts, sources) && fits(*it->b_scales, parts, columns, sources)))
    return false;
  return fits(it->a, rows, terms, sources) && fits(it->b, depth, columns, sources) &&
         fits(it->c, rows, columns, sources) &&
         (!it->metadata || fits(*it->metadata, rows, terms, sources)) && (!it->use_c || *it->use_c < sources);
}

}  // namespace

const Frame* Definitions::own_frame(Id stack) const {
  const auto& [frames, own] = stacks[stack];
  return frames.empty() ? nullptr : &frames[own];
}

bool Definitions::has_user_line(Id stack) const {
  const Frame* frame = own_frame(stack);
  return frame != nullptr && frame->line != 0 && !files[frame->file].library;
}

bool Definitions::add_records(std::string_view bytes) {
  for (RecordReader records(bytes); !records.empty();) {
    Definition definition;
    records.get(definition);
    if (records.failed() || !std::visit([&](auto& each) { return add(std::move(each)); }, definition))
      return false;
  }
  return true;
}

bool Definitions::add(Run definition) {
  run = std::move(definition);
  return true;
}

bool Definitions::add(Name name) {
  names.push_back(std::move(name));
  return true;
}

bool Definitions::add(File source) {
  files.push_back(std::move(source));
  return true;
}

bool Definitions::add(Stack stack) {
  const auto& [frames, own] = stacks.emplace_back(std::move(stack));
  return (frames.empty() || own < frames.size()) && std::ranges::all_of(frames, [&](const Frame& frame) {
           return frame.function < names.size() && frame.file < files.size();
         });
}

bool Definitions::add(Kernel kernel) { return kernels.emplace_back(std::move(kernel)).name < names.size(); }

bool Definitions::add(Program program) {
  std::ranges::for_each(program.ops, complete);
  const Program& added = programs.emplace_back(std::move(program));
  return added.module < files.size() &&
         std::ranges::all_of(added.functions,
                             [&](const Function& each) { return each.name < names.size(); }) &&
         std::ranges::all_of(added.ops, [&](const Op& op) { return is_sound(op, added); });
}

bool Definitions::is_sound(const Op& op, const Program& program) const {
  const auto has_width = [](const Operand& operand) { return operand.bits >= 1 && operand.bits <= 64; };
  return op.function < program.functions.size() && op.instruction.stack < stacks.size() &&
         (!op.fused_with || op.fused_with->stack < stacks.size()) && (!op.access || !op.sources.empty()) &&
         (!op.answer || !op.results.empty()) && std::ranges::all_of(op.sources, has_width) &&
         std::ranges::all_of(op.results, has_width) && std::ranges::all_of(op.extras, has_width) &&
         (!op.access || op.access->bytes <= kWidestAccess) && (!op.matrix || fits(*op.matrix, op));
}

bool Definitions::is_sound(const Event& event) const {
  if (event.stack >= stacks.size()) return false;
  if (const auto* operation = std::get_if<LibraryOperation>(&event.what)) return operation->is_sound();
  const auto* launch = std::get_if<Launch>(&event.what);
  if (launch == nullptr) return true;
  return launch->block.count() <= kMostThreads &&
         ClusterShape(launch->grid, launch->cluster.value_or(Dim3{})).valid() &&
         launch->kernel < kernels.size() && (!launch->program || *launch->program < programs.size());
}

}  // namespace ptxemu::trace
