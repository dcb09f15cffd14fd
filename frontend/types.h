// PTX's types and state spaces.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace ptxemu::ptx {

enum class Type : uint8_t {
  None,
  Pred,
  B8,
  B16,
  B32,
  B64,
  B128,
  U8,
  U16,
  U32,
  U64,
  S8,
  S16,
  S32,
  S64,
  U16x2,
  S16x2,
  F16,
  F16x2,
  Bf16,
  Bf16x2,
  Tf32,
  F32,
  F32x2,
  F64,
  E4m3,
  E4m3x2,
  E5m2,
  E5m2x2,
  B1,
  U2,
  S2,
  U4,
  S4,
  E4m3x4,
  E5m2x4,
  E2m1,
  E2m1x2,
  E2m1x4,
  E2m3,
  E2m3x2,
  E2m3x4,
  E3m2,
  E3m2x2,
  E3m2x4,
  Ue4m3,
  Ue8m0,
  Ue8m0x2,
  Texref,  // opaque: a variable of one of these three types stands for a 64-bit handle
  Samplerref,
  Surfref,
};

std::string_view name_of(Type type);  // without the dot
unsigned bits_of(Type type);          // of the whole value: 32 for f16x2, 1 for pred
Type element_of(Type type);           // f16 for f16x2; a type that is not packed is its own element
bool is_float(Type type);             // packed ones too
bool is_signed(Type type);            // signed integers only
bool is_untyped(Type type);           // .b8 to .b128
bool is_opaque(Type type);
std::optional<Type> type_named(std::string_view name);

enum class Space : uint8_t { Generic, Reg, Const, Global, Local, Param, Shared, SharedCluster, Tex };

std::string_view name_of(Space space);                    // without the dot
std::optional<Space> space_named(std::string_view name);  // knows "shared::cta" and "param::func" too

}  // namespace ptxemu::ptx
