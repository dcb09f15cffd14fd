// Texture and surface instructions, for lowering. Their sources are the handle, the coordinates, and the
// rest.
#pragma once

#include <string_view>

#include "emulator/isa/selection.h"

namespace ptxemu::isa {

Family texture_family();
Family surface_family();  // and the queries of both

const Op* fetch_carefully(Step& step);
const Op* reach_surface_carefully(Step& step);
const Op* query_carefully(Step& step);

// What goes in `OpInfo::careful`; null for any other instruction.
inline auto image_step_of(std::string_view opcode) -> const Op* (*)(Step&) {
  if (opcode == "tex" || opcode == "tld4") return fetch_carefully;
  if (opcode == "suld" || opcode == "sust" || opcode == "sured") return reach_surface_carefully;
  return opcode == "txq" || opcode == "suq" ? query_carefully : nullptr;
}

}  // namespace ptxemu::isa
