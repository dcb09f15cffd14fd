// PTX ISA, "Video Instructions".
#include "frontend/forms/form.h"

namespace ptxemu::ptx {

std::span<const Form> video_forms() {
  static constexpr Form kForms[] = {
      // The last operand is merged with the result, or combined with it by a second operation.
      {"vadd|vsub|vabsdiff|vmin|vmax.$int32.$int32.$int32{.sat}", "=d, a.part:1, b.part:2"},
      {"vadd|vsub|vabsdiff|vmin|vmax.$int32.$int32.$int32{.sat}{.add|min|max}",
       "=d.part, a.part:1, b.part:2, c"},
      {"vshl|vshr.$int32.$int32.u32{.sat}.clamp|wrap", "=d, a.part:1, b.part:2"},
      {"vshl|vshr.$int32.$int32.u32{.sat}.clamp|wrap{.add|min|max}", "=d.part, a.part:1, b.part:2, c"},
      {"vmad.$int32.$int32.$int32{.sat}{.shr7|shr15}", "=d, -a.part:1, -b.part:2, -c"},
      {"vmad.$int32.$int32.$int32.po{.sat}{.shr7|shr15}", "=d, a.part:1, b.part:2, c"},
      {"vset.$int32.$int32.$order", "=d:u32, a.part, b.part:1"},
      {"vset.$int32.$int32.$order{.add|min|max}", "=d.part:u32, a.part, b.part:1, c:u32"},

      {"vadd2|vsub2|vavrg2|vabsdiff2|vmin2|vmax2.$int32.$int32.$int32{.sat|add}",
       "=d.half_mask, a.halves:1, b.halves:2, c"},
      {"vset2.$int32.$int32.$order{.add}", "=d.half_mask:u32, a.halves, b.halves:1, c:u32"},
      {"vadd4|vsub4|vavrg4|vabsdiff4|vmin4|vmax4.$int32.$int32.$int32{.sat|add}",
       "=d.byte_mask, a.bytes:1, b.bytes:2, c"},
      {"vset4.$int32.$int32.$order{.add}", "=d.byte_mask:u32, a.bytes, b.bytes:1, c:u32"},
  };
  return kForms;
}

}  // namespace ptxemu::ptx
