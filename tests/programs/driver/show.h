// Prints what the driver's calls return, so that a program's output can be compared with a real device's.
#pragma once

#include <cuda.h>

#include <cstdio>

inline void show(const char* call, CUresult result) {
  const char* name = "?";
  cuGetErrorName(result, &name);
  std::printf("%s: %s\n", call, name);
}

#define SHOW(...) show(#__VA_ARGS__, __VA_ARGS__)
#define VALUE(...) std::printf("%s = %lld\n", #__VA_ARGS__, (long long)(__VA_ARGS__))

// out[thread] = scale(value) + thread, where another module may have to define scale().
#define PTX_HEADER ".version 8.0\n.target sm_90\n.address_size 64\n"
#define SCALE ".func (.param .b32 y) scale(.param .b32 x)"
#define SCALE_BODY                                                                                   \
  "{ .reg .b32 %r<2>; ld.param.b32 %r0, [x]; ld.global.u32 %r1, [factor]; mul.lo.u32 %r0, %r0, %r1;" \
  "  st.param.b32 [y], %r0; ret; }\n"
#define FILL                                                                  \
  ".visible .entry fill(.param .u32 value, .param .u64 out) {"                \
  "  .reg .b32 %r<2>; .reg .b64 %rd; .param .b32 a; .param .b32 b;"           \
  "  ld.param.u32 %r0, [value]; st.param.b32 [a], %r0; call (b), scale, (a);" \
  "  ld.param.b32 %r0, [b]; mov.u32 %r1, %tid.x; add.u32 %r0, %r0, %r1;"      \
  "  ld.param.u64 %rd, [out]; mad.wide.u32 %rd, %r1, 4, %rd; st.global.u32 [%rd], %r0; ret; }\n"

constexpr char kFillPtx[] = PTX_HEADER ".visible .global .u32 factor = 10;\n" SCALE SCALE_BODY FILL;

inline unsigned word_at(CUdeviceptr address) {
  unsigned word = 0;
  const CUresult result = cuMemcpyDtoH(&word, address, sizeof word);
  return result == CUDA_SUCCESS ? word : result;
}
