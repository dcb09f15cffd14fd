#include "emulator/lower/tcgen05.h"

#include <fmt/core.h>

#include "emulator/isa/glue.h"
#include "emulator/isa/matrix/matrix.h"
#include "emulator/isa/selection.h"
#include "emulator/isa/tcgen05/tcgen05.h"
#include "emulator/lower/glue_writer.h"
#include "emulator/lower/matrix_forms.h"

namespace ptxemu {
namespace {

namespace tcgen05 = isa::tcgen05;

class Tcgen05Lowering : GlueWriter {
 public:
  using GlueWriter::GlueWriter;

  void run() {
    const GpuModel& gpu = *scope_.program.gpu;
    if (!gpu.has_tensor_memory()) {
      operands_.refuse(
          fmt::format("{}: {} has no tensor memory", isa::not_supported(instruction_), gpu.title));
      return finish();
    }
    op_.info.space = ptx::Space::Shared;
    // A wait comes before its meeting, so that any lane may then tell others of it.
    const bool waits = instruction_.has("wait::ld") || instruction_.has("wait::st");
    if (instruction_.has("sync") && !waits) gather_lanes(add_glue(Opcode::BarWarp));
    switch (blank_.opcode) {
      case Opcode::TmemAlloc: return allocate();
      case Opcode::TmemPlace: return transfer_fragment();
      case Opcode::TmemMma: return multiply();
      case Opcode::TmemCopy: return copy();
      default: manage();
    }
    if (waits) gather_lanes(add_glue(Opcode::BarWarp));
  }

 private:
  // The index of the one that the instruction has, or their number.
  size_t which(std::initializer_list<std::string_view> flags) const {
    return std::ranges::find_if(flags, [&](std::string_view flag) { return instruction_.has(flag); }) -
           flags.begin();
  }
  uint8_t ctas() const { return instruction_.has("cta_group::2") ? 2 : 1; }
  std::array<Value, 2> cell_address(const ptx::Operand& address) {
    return {operands_.address(address.elements.front(), ptx::Space::Shared),
            literal(static_cast<uint32_t>(address.value))};
  }

  void allocate() {
    const Value first_column = draft_.add_register(ptx::Type::B32, true);
    op_.info.sources = {read(operand(1))};
    op_.info.results = {first_column};
    op_.semantics = tcgen05::allocate();
    finish();
    add_transfer(Opcode::StFragment, instruction_.space,
                 operands_.address(operand(0).elements.front(), instruction_.space),
                 static_cast<int64_t>(operand(0).value), {first_column});
  }

  void manage() {
    using enum TensorMemoryEvent::Kind;
    constexpr std::array kKinds{AwaitLoads, AwaitStores, FenceBefore, FenceAfter};
    const size_t kind =
        which({"wait::ld", "wait::st", "fence::before_thread_sync", "fence::after_thread_sync"});
    for (const ptx::Operand& source : instruction_.operands) operands_.read(source, op_.info.sources);
    op_.semantics = kind < kKinds.size()          ? tcgen05::announce(kKinds[kind])
                    : instruction_.has("dealloc") ? tcgen05::release()
                                                  : tcgen05::relinquish();
    finish();
  }

  void transfer_fragment() {
    if (instruction_.has("red")) return refuse();
    const bool stores = instruction_.has("st");
    const ptx::Operand& registers = stores ? instruction_.operands.back() : operand(0);
    if (registers.elements.size() > kMostProductResults) return refuse();
    std::vector<Value> values;
    stores ? operands_.read(registers, values) : operands_.write(registers, values);
    const uint64_t split = instruction_.has("16x32bx2") ? operand(stores ? 1 : 2).value : 0;
    const tcgen05::FragmentShape shape{
        static_cast<tcgen05::FragmentShape::Kind>(which({"32x32b", "16x64b", "16x128b", "16x256b"})), stores,
        instruction_.has("pack::16b") || instruction_.has("unpack::16b"), static_cast<uint8_t>(values.size()),
        static_cast<uint16_t>(split)};
    const Value start = draft_.add_register(ptx::Type::U32, true);
    std::ranges::copy(cell_address(operand(stores ? 0 : 1)), std::back_inserter(op_.info.sources));
    op_.info.results = {start};
    op_.semantics = tcgen05::place_fragment(shape);
    finish();

    const Opcode opcode = stores ? Opcode::StFragment : Opcode::LdFragment;
    for (unsigned i = 0; i < values.size(); ++i) {
      const std::vector<Value> cells =
          shape.in_halves ? temporaries(ptx::Type::B16, 2) : std::vector{values[i]};
      if (shape.in_halves && stores) add_move(isa::unpack(), {values[i]}, cells);
      for (unsigned half = 0; half < cells.size(); ++half)
        add_transfer(opcode, ptx::Space::Shared, start,
                     shape.of_register(i).bytes() + half * kTensorColumnBytes, {cells[half]});
      if (shape.in_halves && !stores) add_move(isa::pack(), cells, {values[i]});
    }
  }

  void copy() {
    using Rows = tcgen05::CopyShape::Kind;
    std::ranges::copy(cell_address(operand(0)), std::back_inserter(op_.info.sources));
    if (instruction_.has("shift")) {
      op_.semantics = tcgen05::shift(ctas());
      return finish();
    }
    const auto kind =
        static_cast<Rows>((which({"warpx2::02_13", "warpx2::01_23", "warpx4", "4x256b"}) + 1) % 5);
    const bool fits =
        kind == Rows::Rows4 ||
        (kind == Rows::Rows128 ? instruction_.has("128x256b") || instruction_.has("128x128b")
                               : instruction_.has(kind == Rows::Rows32 ? "32x128b" : "64x128b"));
    if (!fits) return refuse();
    operands_.read(operand(1), op_.info.sources);
    op_.semantics = tcgen05::copy({kind, static_cast<uint8_t>(which({"128x256b", "4x256b"}) < 2 ? 32 : 16),
                                   ctas(), static_cast<uint32_t>(4 + 2 * which({"b4x16_p64", "b6x16_p32"}))});
    finish();
  }

  void multiply() {
    using Form = tcgen05::ProductForm;
    const bool is_scaled = instruction_.has("block_scale");
    const Form form{static_cast<Form::Kind>(which({"kind::f16", "kind::tf32", "kind::f8f6f4", "kind::i8",
                                                   "kind::mxf8f6f4", "kind::mxf4"})),
                    ctas(),
                    static_cast<uint8_t>(is_scaled ? matrix::scales_in_a_row(instruction_) : 0),
                    instruction_.has("sp"),
                    operand(1).kind == ptx::Operand::Kind::Address,
                    instruction_.has("ws"),
                    instruction_.has("ashift")};
    std::vector<Value>& sources = op_.info.sources;
    sources.assign(Form::kDisabledLanes + 4 * form.ctas, literal(0));
    size_t next = 0;
    const auto take = [&](Form::Source source) {
      const ptx::Operand& given = operand(next++);
      std::vector<Value> values;
      given.kind == ptx::Operand::Kind::Address
          ? void(std::ranges::copy(cell_address(given), std::back_inserter(values)))
          : operands_.read(given, values);
      if (source + values.size() > sources.size()) return operands_.refuse(isa::not_supported(instruction_));
      std::ranges::copy(values, sources.begin() + source);
    };
    for (const Form::Source source : {Form::kD, Form::kA, Form::kB}) take(source);
    if (form.is_sparse) take(Form::kMetadata);
    take(Form::kDescriptor);
    if (is_scaled) {
      take(Form::kScalesA);
      take(Form::kScalesB);
    }
    if (operand(next).kind == ptx::Operand::Kind::Vector) take(Form::kDisabledLanes);
    take(Form::kUsesD);
    if (next < instruction_.operands.size()) take(form.keeps_weights ? Form::kZeroColumns : Form::kScaleOfD);
    if ((is_scaled && form.scales == 0) ||
        sources[Form::kScaleOfD].literal > (form.kind <= Form::Kind::Tf32 ? 15 : 0))
      return refuse();
    op_.semantics = tcgen05::multiply(form);
    finish();
  }
};

}  // namespace

Placement tensor_memory_placement() {
  // Never destroyed: a program may launch from its own static destructors.
  static const auto* variable = new ptx::Variable{.name = "tensor_memory",
                                                  .space = ptx::Space::Shared,
                                                  .type = ptx::Type::B32,
                                                  .bytes = kTensorMemoryBytes};
  return {variable, kTensorMemoryStart, kTensorMemoryBytes, kTensorMemoryStart};
}

void lower_tcgen05(DraftOp op, ProgramScope& scope, Operands& operands, Draft& draft) {
  Tcgen05Lowering(std::move(op), scope, operands, draft).run();
}

}  // namespace ptxemu
