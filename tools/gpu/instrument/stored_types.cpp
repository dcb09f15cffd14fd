#include "tools/gpu/instrument/stored_types.h"

#include <map>

#include "emulator/lower/decode.h"
#include "tools/gpu/instrument/body_editor.h"

namespace ptxemu::gpu {
namespace {

using ptx::Type;

Type float_in(Type type) {
  if (!ptx::is_float(type)) return Type::None;
  return type == Type::Tf32 ? Type::F32 : ptx::element_of(type);
}

bool only_moves(const OpForm& form) {
  using enum Opcode;
  return form.dataflow() == Dataflow::Copy || form.is(Selp, Slct, Prmt, Shfl, Movmatrix);
}

}  // namespace

bool is_bulk_store(const ptx::Instruction& instruction) {
  return instruction.opcode == "cp" && instruction.has("bulk") && instruction.space == ptx::Space::Global;
}

std::vector<Type> stored_types(const ptx::Function& function) {
  std::vector<Type> held(function.registers.size());  // None unless it is a float
  std::map<ptx::Space, Type> last_stored;
  std::vector<Type> stored(function.body.size());
  for (size_t index = 0; index < stored.size(); ++index) {
    const ptx::Instruction& instruction = function.body[index];
    const OpForm form = decode(instruction);
    Type moved = Type::None;
    for (const ptx::Operand& source : registers_of(instruction, ptx::Access::Read)) {
      if (moved == Type::None) moved = held[source.index];
    }

    if (is_bulk_store(instruction)) {
      stored[index] = last_stored[ptx::Space::Shared];
    } else if (form.writes_memory()) {
      const Type own = instruction.type();
      const bool is_bits =
          !ptx::is_float(own) && (form.dataflow() == Dataflow::Store || ptx::is_untyped(own));
      stored[index] = is_bits && moved != Type::None ? moved : ptx::element_of(own);
      last_stored[instruction.space] = stored[index];
    }

    const bool on_chip = instruction.space == ptx::Space::Shared || instruction.space == ptx::Space::Local;
    if (form.dataflow() == Dataflow::Load && on_chip) {
      moved = float_in(last_stored[instruction.space]);
    } else if (!only_moves(form)) {
      moved = Type::None;
    }
    for (const ptx::Operand& result : registers_of(instruction, ptx::Access::Write)) {
      const Type own = float_in(result.type);
      held[result.index] = own != Type::None || result.type == Type::Pred ? own : moved;
    }
  }
  return stored;
}

}  // namespace ptxemu::gpu
