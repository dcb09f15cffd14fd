#include "emulator/lower/matrix.h"

#include <map>

#include "emulator/isa/glue.h"
#include "emulator/isa/matrix/matrix.h"
#include "emulator/isa/selection.h"
#include "emulator/lower/glue_writer.h"
#include "emulator/lower/matrix_forms.h"

namespace ptxemu {
namespace {

using isa::LanePattern;
using matrix::Fragment;
using ptx::Type;

constexpr unsigned kRunBytes = 16;

// One access by each lane to a matrix that lies in lines: rows, or columns.
struct Piece {
  unsigned line = 0;  // lane 0's
  unsigned byte = 0;
};

// How to load or store a fragment. A piece is a whole register if that lies in one line, or else an element.
struct Pieces {
  LanePattern pattern;
  Type type = Type::B32;
  std::vector<Piece> pieces;  // in the order of the registers

  // The rows of `fragment` are the lines.
  explicit Pieces(const Fragment& fragment) {
    const bool whole = fragment.bits() >= 32 || fragment.columns[1].bit != 0;
    const unsigned bits = whole ? std::max(fragment.bits(), 32U) : fragment.bits();
    type = bits == 64 ? Type::B64 : bits == 32 ? Type::B32 : bits == 16 ? Type::B16 : Type::B8;
    const unsigned per_register = std::max(32 / bits, 1U);
    pieces.resize(fragment.operands() * per_register);
    for (unsigned line = 0; line < fragment.rows.size(); ++line) {
      for (unsigned i = 0; i < fragment.columns.size(); ++i) {
        const auto [operand, lane, bit] = fragment.at(line, i);
        if (bit % bits != 0) continue;
        const unsigned byte = i * fragment.bits() / 8;
        if (lane == 0) pieces[operand * per_register + bit / bits] = {line, byte};
        if (operand != 0 || bit != 0 || (lane != 1 && lane != 4)) continue;
        (lane == 1 ? pattern.lines_per_low : pattern.lines_per_high) = line;
        (lane == 1 ? pattern.bytes_per_low : pattern.bytes_per_high) = byte;
      }
    }
  }
};

// A matrix in memory, as wmma names one.
struct Strided {
  const Fragment& lines;
  Value start;
  int64_t offset;
  Value stride;
};

class MatrixLowering : GlueWriter {
 public:
  using GlueWriter::GlueWriter;

  void run() {
    if (blank_.is(Opcode::WgmmaSync)) return synchronise();
    gather_lanes(add_glue(Opcode::BarWarp));
    if (blank_.is(Opcode::LdFragment, Opcode::StFragment)) return transfer_fragment();

    std::optional<matrix::Operation> operation = matrix::operation_of(
        [&](const ptx::Operand& it) { return operands_.constant_in(it); }, instruction_, *scope_.program.gpu);
    if (!operation) return refuse();

    if (operation->rearrangement() != nullptr) return rearrange(*operation);

    if (operation->product()->warpgroup) {
      read_warpgroup_operands(*operation->product());
    } else {
      const size_t count = operation->product()->metadata ? 4 : 3;
      for (size_t i = 1; i <= count; ++i) operands_.read(operand(i), op_.info.sources);
      for (const size_t from_end : {4, 2}) {
        if (operation->product()->a_scales)
          operands_.read(operand(instruction_.operands.size() - from_end), op_.info.sources);
      }
    }
    operands_.write(operand(0), op_.info.results);
    op_.semantics = isa::multiply(*operation, op_.info);
    finish();
  }

 private:
  // ---- Waiting ----

  // A product is done as soon as it is issued, so its group matters only to the race check.
  void synchronise() {
    if (instruction_.has("commit_group")) add_glue(Opcode::ProductGroup).semantics = isa::commit_products();
    if (instruction_.has("wait_group"))
      add_glue(Opcode::ProductGroup).semantics = isa::await_products(read(operand(0)).literal);
    gather_lanes(op_);
    if (instruction_.has("wait_group")) {
      op_.info.sources.clear();
      op_.semantics = isa::gather_warpgroup();
    }
    finish();
  }

  // ---- ldmatrix, stmatrix and movmatrix ----

  // Each of the first lanes moves one row.
  void transfer_rows(const ptx::Operand& address, unsigned rows, const std::vector<Value>& data) {
    const Value start = operands_.address(address.elements.front(), instruction_.space);
    std::optional<Value> chosen;
    if (rows < kWarpSize) {
      chosen = compute(Opcode::Scratch, isa::first_lanes(rows, blank_.guard_negated), Type::Pred,
                       {blank_.guard.value_or(scope_.constants.literal(Type::Pred, 1))});
      draft_.ops.back().info.guard.reset();
    }
    DraftOp& op =
        add_transfer(blank_.opcode, instruction_.space, start, static_cast<int64_t>(address.value), data);
    if (chosen) {
      op.info.guard = chosen;
      op.info.guard_negated = false;
    }
  }

  void rearrange(const matrix::Operation& operation) {
    OpInfo& info = op_.become(Opcode::Movmatrix).info;
    const unsigned rows = operation.result().rows.size();
    info.matrix = std::make_shared<const matrix::Operation>(operation);
    if (blank_.is(Opcode::Stmatrix)) {
      const std::vector<Value> data = info.results = temporaries(Type::B32, 4);
      operands_.read(operand(1), info.sources);
      op_.semantics =
          instruction_.has("m8n8") ? isa::store_squares(instruction_.has("trans")) : isa::move_elements();
      finish();
      return transfer_rows(operand(0), rows, data);
    }
    if (blank_.is(Opcode::Ldmatrix)) {
      info.sources = temporaries(Type::B32, 4);
      transfer_rows(operand(1), rows, info.sources);
      op_.semantics =
          instruction_.has("m8n8") ? isa::load_squares(instruction_.has("trans")) : isa::move_elements();
    } else {
      operands_.read(operand(1), info.sources);
      op_.semantics = isa::move_square();
    }
    operands_.write(operand(0), info.results);
    finish();
  }

  // ---- wmma.load and wmma.store ----

  void transfer_fragment() {
    const bool loads = blank_.is(Opcode::LdFragment);
    const std::optional<Fragment> fragment = matrix::fragment_of(instruction_);
    const ptx::Operand& registers = operand(loads ? 0 : 1);
    const size_t count = std::max<size_t>(registers.elements.size(), 1);
    if (!fragment || count > kMostResults || count % fragment->operands() != 0) return refuse();
    const Fragment lines = instruction_.has("row") ? *fragment : fragment->transposed();
    const Strided memory{lines,
                         operands_.address(operand(loads ? 1 : 0).elements.front(), instruction_.space),
                         static_cast<int64_t>(operand(loads ? 1 : 0).value),
                         instruction_.operands.size() > 2 ? read(operand(2)) : literal(lines.columns.size())};
    const Pieces layout(lines);

    OpInfo& info = op_.become(Opcode::Mov).info;
    if (loads) {
      const std::vector<Value> parts =
          loads_as_ldmatrix(lines, layout) ? load_squares(memory, layout) : load_pieces(memory, layout);
      // The registers that a fragment has to spare hold copies.
      for (size_t copy = 0; copy < count / fragment->operands(); ++copy)
        info.sources.insert(info.sources.end(), parts.begin(), parts.end());
      operands_.write(registers, info.results);
      op_.semantics = isa::pack();
      finish();
    } else {
      const std::vector<Value> parts = info.results = temporaries(layout.type, layout.pieces.size());
      operands_.read(registers, info.sources);
      op_.semantics = parts.size() == count ? isa::pack() : isa::unpack();
      finish();
      transfer_pieces(memory, layout, parts);
    }
  }

  Value line_addresses(const Strided& memory, const LanePattern& pattern, unsigned first_line) {
    const Width width = memory.start.width;
    return compute(Opcode::RowAddress, isa::strided_addresses(pattern, width),
                   width == Width::Double ? Type::U64 : Type::U32,
                   {memory.start, memory.stride, literal(memory.lines.bits()), literal(first_line)});
  }

  void transfer_pieces(const Strided& memory, const Pieces& layout, const std::vector<Value>& parts) {
    std::map<unsigned, Value> starts;  // by line
    for (size_t i = 0; i < parts.size(); ++i) {
      const auto [line, byte] = layout.pieces[i];
      if (!starts.contains(line)) starts[line] = line_addresses(memory, layout.pattern, line);
      add_transfer(blank_.opcode, instruction_.space, starts[line], memory.offset + byte, {parts[i]});
    }
  }

  std::vector<Value> load_pieces(const Strided& memory, const Pieces& layout) {
    std::vector<Value> parts = temporaries(layout.type, layout.pieces.size());
    transfer_pieces(memory, layout, parts);
    return parts;
  }

  // As ptxas does. A device then faults unless every line is aligned to 16 bytes.
  bool loads_as_ldmatrix(const Fragment& lines, const Pieces& layout) const {
    return instruction_.space == ptx::Space::Shared && !instruction_.has("c") && lines.bits() <= 16 &&
           layout.type != Type::B8;
  }

  std::vector<Value> load_squares(const Strided& memory, const Pieces& layout) {
    const unsigned lines = memory.lines.rows.size();
    const unsigned count = memory.lines.operands();
    const bool transposed = layout.type == Type::B16;
    std::vector<Value> squares;  // down the lines, and then along them
    for (unsigned first = 0; first < count; first += 4) {
      const unsigned here = std::min(count - first, 4U);
      const LanePattern pattern{.low_bits = static_cast<uint8_t>(std::countr_zero(lines)),
                                .lines_per_low = 1,
                                .bytes_per_high = kRunBytes,
                                .last_lane = static_cast<uint8_t>(8 * here - 1)};
      const Value addresses = line_addresses(memory, pattern, 0);
      const std::vector<Value> rows = temporaries(Type::B32, 4);
      add_transfer(Opcode::LdFragment, ptx::Space::Shared, addresses,
                   memory.offset + 8 * first / lines * kRunBytes, rows);
      DraftOp& op = add_glue(Opcode::Movmatrix);
      op.semantics = isa::load_squares(transposed);
      op.info.matrix = std::make_shared<const matrix::Operation>(
          matrix::Operation{matrix::rows_to_squares(here, transposed)});
      op.info.sources = rows;
      op.info.results = temporaries(Type::B32, here);
      squares.insert(squares.end(), op.info.results.begin(), op.info.results.end());
    }
    std::vector<Value> registers;
    for (size_t i = 0; i < layout.pieces.size(); i += transposed ? 2 : 1)
      registers.push_back(squares[(layout.pieces[i].byte / kRunBytes * lines + layout.pieces[i].line) / 8]);
    return registers;
  }

  // ---- wgmma ----

  void load_described(const Value& descriptor, const LanePattern& pattern, bool transposed, Piece piece,
                      const std::vector<Value>& data) {
    const Value addresses = compute(Opcode::Scratch, isa::described_addresses(pattern, transposed), Type::U32,
                                    {descriptor, literal(piece.line), literal(piece.byte)});
    add_transfer(Opcode::LdFragment, ptx::Space::Shared, addresses, 0, data).info.flags |=
        bit_of(Flag::Async);
  }

  // This warp's 16 rows, as they would be in registers.
  std::vector<Value> load_a(const Fragment& a, bool transposed) {
    Pieces layout(transposed ? a.transposed() : a);
    (transposed ? layout.pattern.bytes_per_warp : layout.pattern.lines_per_warp) = transposed ? 32 : 16;
    const Value descriptor = read(operand(1));
    std::vector<Value> parts = temporaries(layout.type, layout.pieces.size());
    for (size_t i = 0; i < parts.size(); ++i)
      load_described(descriptor, layout.pattern, transposed, layout.pieces[i], {parts[i]});
    if (!transposed) return parts;

    std::vector<Value> registers = temporaries(Type::B32, a.operands());
    add_move(isa::pack(), parts, registers);
    return registers;
  }

  // All of it, a run to each lane.
  void load_b(const Fragment& b, bool transposed) {
    const unsigned runs = b.rows.size() * b.columns.size() * b.bits() / 8 / kRunBytes;
    const unsigned runs_along_k = transposed ? b.rows.size() : b.rows.size() * b.bits() / 8 / kRunBytes;
    LanePattern pattern{.low_bits = static_cast<uint8_t>(std::countr_zero(runs_along_k))};
    (transposed ? pattern.lines_per_low : pattern.lines_per_high) = 1;
    (transposed ? pattern.bytes_per_high : pattern.bytes_per_low) = kRunBytes;
    const Value descriptor = read(operand(2));
    for (unsigned run = 0; run < runs; run += kWarpSize) {
      pattern.last_lane = std::min(runs - run, kWarpSize) - 1;
      const unsigned along_n = run / runs_along_k;
      const std::vector<Value> data = temporaries(Type::B32, 4);
      load_described(descriptor, pattern, transposed,
                     transposed ? Piece{0, along_n * kRunBytes} : Piece{along_n, 0}, data);
      op_.info.sources.insert(op_.info.sources.end(), data.begin(), data.end());
    }
  }

  void read_warpgroup_operands(const matrix::Product& product) {
    const matrix::WarpgroupOperands given(instruction_);
    std::vector<Value>& sources = op_.info.sources;
    if (given.a_in_registers) {
      operands_.read(operand(1), sources);
    } else {
      sources = load_a(product.a, given.transposes_a);
    }
    load_b(product.b, given.transposes_b);
    operands_.read(operand(0), sources);
    if (given.metadata != nullptr) operands_.read(*given.metadata, sources);
    operands_.read(*given.use_c, sources);
  }
};

}  // namespace

void lower_matrix(DraftOp op, ProgramScope& scope, Operands& operands, Draft& draft) {
  MatrixLowering(std::move(op), scope, operands, draft).run();
}

}  // namespace ptxemu
