#include "frontend/grid_sync.h"

namespace ptxemu::ptx {

bool calls_grid_sync(std::string_view text) {
  return text.find(" cudaCGGetIntrinsicHandle") != std::string_view::npos;
}

bool defines_grid_sync(std::string_view text) {
  return text.find("ptxemu_grid_handle") != std::string_view::npos;
}

// The handle is the launch's workspace, whose second word counts. The blocks' shares add up to its top bit.
std::string_view grid_sync_module() {
  return R"(
.version 6.0
.target sm_70
.address_size 64

.visible .func (.param .b64 ptxemu_grid_handle) cudaCGGetIntrinsicHandle(.param .b32 scope) {
  .reg .b32 %high, %low;
  .reg .b64 %workspace;
  mov.b32 %high, %envreg1;
  mov.b32 %low, %envreg2;
  mov.b64 %workspace, {%low, %high};
  st.param.b64 [ptxemu_grid_handle], %workspace;
  ret;
}

.visible .func (.param .b32 status) cudaCGSynchronize(.param .b64 handle, .param .b32 flags) {
  .reg .pred %p;
  .reg .b32 %x, %y, %z, %share, %before, %now;
  .reg .b64 %workspace;
  ld.param.b64 %workspace, [handle];
  barrier.sync 0;
  mov.u32 %x, %tid.x;
  mov.u32 %y, %tid.y;
  mov.u32 %z, %tid.z;
  lop3.b32 %x, %x, %y, %z, 0xfe;
  setp.ne.u32 %p, %x, 0;
  @%p bra DONE;
  mov.u32 %x, %nctaid.x;
  mov.u32 %y, %nctaid.y;
  mov.u32 %z, %nctaid.z;
  mul.lo.u32 %share, %x, %y;
  mul.lo.u32 %share, %share, %z;
  sub.u32 %share, 0x80000001, %share;
  mov.u32 %x, %ctaid.x;
  mov.u32 %y, %ctaid.y;
  mov.u32 %z, %ctaid.z;
  lop3.b32 %x, %x, %y, %z, 0xfe;
  setp.eq.u32 %p, %x, 0;
  selp.u32 %share, %share, 1, %p;
  atom.release.gpu.add.u32 %before, [%workspace+4], %share;
WAIT:
  ld.acquire.gpu.u32 %now, [%workspace+4];
  xor.b32 %now, %now, %before;
  setp.ge.s32 %p, %now, 0;
  @%p bra WAIT;
DONE:
  barrier.sync 0;
  st.param.b32 [status], 0;
  ret;
}
)";
}

}  // namespace ptxemu::ptx
