#include "emulator/ir/undefined.h"

#include <cmath>

#include "support/bits.h"

namespace ptxemu {
namespace {

bool fits(double number, unsigned bits, bool is_signed) {
  const double beyond = std::ldexp(1.0, static_cast<int>(bits) - (is_signed ? 1 : 0));
  return number < beyond && std::trunc(number) >= (is_signed ? -beyond : 0);
}

// As cvttsd2si, which gives the least integer for all that does not fit.
uint64_t truncated(double number, unsigned bits) {
  return fits(number, bits, true) ? static_cast<int64_t>(number) : uint64_t{1} << (bits - 1);
}

// An unsigned type is cut from the next wider signed one. The widest takes its upper half apart.
uint64_t host_cast(ptx::Type to, double number) {
  const unsigned bits = ptx::bits_of(to);
  if (to == ptx::Type::U64 && number >= 0x1p63) return truncated(number - 0x1p63, 64) ^ uint64_t { 1 } << 63;
  return truncated(number, bits == 64 || to == ptx::Type::U32 ? 64 : 32) & low_bits(bits);
}

}  // namespace

bool may_be_undefined(const OpForm& form) {
  if (ptx::is_float(form.type) || ptx::element_of(form.type) != form.type) return false;
  // C++ shifts nothing narrower than an int.
  if (form.is(Opcode::Shl, Opcode::Shr)) return ptx::bits_of(form.type) >= 32;
  return form.is(Opcode::Div, Opcode::Rem) || (form.is(Opcode::Cvt) && ptx::is_float(form.source_type) &&
                                               form.rounding == ptx::Rounding::Rzi && !form.has(Flag::Sat));
}

bool is_undefined(const OpForm& form, const Datum& first, const Datum& last) {
  const unsigned bits = ptx::bits_of(form.type);
  if (form.is(Opcode::Cvt)) return !fits(first.number(), bits, ptx::is_signed(form.type));
  if (form.is(Opcode::Shl, Opcode::Shr)) return last.bits >= bits;
  return last.bits == 0 || (ptx::is_signed(form.type) && first.bits == uint64_t{1} << (bits - 1) &&
                            last.bits == low_bits(bits));
}

std::optional<uint64_t> host_result(const OpForm& form, const Datum& first, const Datum& last) {
  if (form.is(Opcode::Div, Opcode::Rem)) return std::nullopt;
  if (form.is(Opcode::Cvt)) return host_cast(form.type, first.number());
  const unsigned bits = ptx::bits_of(form.type);
  const unsigned count = last.bits % bits;
  if (form.is(Opcode::Shl)) return first.bits << count & low_bits(bits);
  return ptx::is_signed(form.type) ? sign_extend(first.bits, bits) >> count & low_bits(bits)
                                   : first.bits >> count;
}

}  // namespace ptxemu
