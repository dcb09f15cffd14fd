// Texture and surface instructions, for lowering. Their sources are the handle, the coordinates, and the
// rest.
#pragma once

#include "emulator/isa/selection.h"

namespace ptxemu::isa {

Family texture_family();
Family surface_family();  // and the queries of both

const Op* fetch_carefully(Step& step);
const Op* reach_surface_carefully(Step& step);
const Op* query_carefully(Step& step);

// What goes in `OpInfo::careful`.
inline auto image_step_of(Opcode opcode) -> const Op* (*)(Step&) {
  if (opcode == Opcode::Tex || opcode == Opcode::Tld4) return fetch_carefully;
  return opcode == Opcode::Txq || opcode == Opcode::Suq ? query_carefully : reach_surface_carefully;
}

}  // namespace ptxemu::isa
