#include "emulator/checks/float_reason.h"

#include <fmt/core.h>

#include <bit>
#include <cmath>
#include <optional>

#include "emulator/checks/math_functions.h"
#include "emulator/common/float_format.h"
#include "emulator/common/value_text.h"
#include "emulator/machine/events/library_event.h"
#include "numerics/convert.h"

namespace ptxemu {
namespace {

struct Number {
  double value = 1;  // as the instruction saw it
  std::string text;
  bool flushed = false;

  bool zero() const { return value == 0; }
  bool infinite() const { return std::isinf(value); }
};

// The call of a math function that an op's own arithmetic is a part of, if that is known.
std::optional<std::string> call_around(const Poison& poison) {
  std::vector<double> arguments;
  for (const Witness& argument :
       std::span(poison.birth->operands).subspan(operands_shown(*poison.birth).size()))
    arguments.push_back(Datum{argument.value.type, argument.bits[poison.lane]}.number());
  if (arguments.empty() || poison.taint == Taint::Flushed) return std::nullopt;
  return math_call_at(poison.birth->site, arguments, poison.taint == Taint::Nan);
}

// The float operands of one element of a possibly packed instruction.
std::vector<Number> operands_of(const Poison& poison, unsigned element) {
  const OpInfo& info = *poison.birth->site.op->info;
  std::vector<Number> numbers;
  for (const Witness& operand : operands_shown(*poison.birth)) {
    if (!ptx::is_float(operand.value.type)) continue;
    const FloatLayout layout(operand.value.type);
    const uint64_t bits = layout.element(operand.bits[poison.lane], element < layout.count ? element : 0);
    const bool flushed = info.has(Flag::Ftz) && layout.format.is_subnormal(bits) && !info.library_answer;
    numbers.push_back({flushed ? 0 : numerics::to_double(layout.format, bits),
                       value_text(ptx::element_of(operand.value.type), bits), flushed});
  }
  numbers.resize(std::max<size_t>(numbers.size(), 3));
  return numbers;
}

constexpr std::string_view kClampArgument =
    "clamp the argument: log and sqrt need x >= 0, asin and acos |x| <= 1, pow a whole exponent if its base "
    "is negative";
constexpr std::string_view kGuardDivisor = "guard the divisor, or add a small epsilon to it";
constexpr std::string_view kFindInfinity = "an infinity reached this line: keep it finite, or treat it apart";

std::optional<FloatReason> invalid_operation(const OpForm& op, const std::vector<Number>& n) {
  const auto because = [](std::string text, std::string_view hint) {
    return FloatReason{std::move(text), std::string(hint)};
  };
  const bool sums_products = op.is(Opcode::Fma, Opcode::Mad);
  if (op.is(Opcode::Sqrt, Opcode::Rsqrt, Opcode::Lg2) && n[0].value < 0) {
    return because(
        fmt::format("the {} of a negative number ({})", op.is(Opcode::Lg2) ? "logarithm" : "square root",
                    n[0].text),
        "if rounding took it below zero, clamp it with fmaxf(x, 0), or use a formula that does not cancel");
  }
  if (op.is(Opcode::Div) && n[0].zero() && n[1].zero()) return because("0 / 0", kGuardDivisor);
  if (op.is(Opcode::Div) && n[0].infinite() && n[1].infinite()) return because("inf / inf", kFindInfinity);
  if (op.is(Opcode::Div) && n[0].infinite())
    return because(fmt::format("inf times the reciprocal of {}, which is too small to keep", n[1].text),
                   kFindInfinity);
  if (op.is(Opcode::Div) && n[0].zero())
    return because(fmt::format("0 times the reciprocal of {}, which overflows", n[1].text), kGuardDivisor);
  if ((op.is(Opcode::Mul) || sums_products) &&
      ((n[0].zero() && n[1].infinite()) || (n[0].infinite() && n[1].zero()))) {
    return because("0 * inf", "multiplying by zero does not remove an infinity: select the value instead");
  }
  if (op.is(Opcode::Add, Opcode::Sub, Opcode::Atom, Opcode::Red) && n[0].infinite() && n[1].infinite()) {
    return because("inf - inf", kFindInfinity);
  }
  if (sums_products && n[2].infinite()) return because("inf - inf", kFindInfinity);
  if (op.is(Opcode::Sin, Opcode::Cos) && n[0].infinite())
    return because("the sine or cosine of an infinity", kFindInfinity);
  return std::nullopt;
}

std::string formula(const OpInfo& info, const OpForm& op, const std::vector<Number>& n) {
  if (op.is(Opcode::Fma, Opcode::Mad)) return fmt::format("{} * {} + {}", n[0].text, n[1].text, n[2].text);
  if (op.is(Opcode::Ex2)) return fmt::format("2^{}", n[0].text);
  if (op.is(Opcode::Rcp)) return fmt::format("1 / {}", n[0].text);
  if (op.is(Opcode::Cvt))
    return std::abs(n[0].value) >= std::abs(n[1].value) || n[1].text.empty() ? n[0].text : n[1].text;
  if (n[1].text.empty()) return fmt::format("{}({})", info.name(), n[0].text);
  return fmt::format("{} {} {}", n[0].text,
                     op.is(Opcode::Mul)   ? '*'
                     : op.is(Opcode::Div) ? '/'
                     : op.is(Opcode::Sub) ? '-'
                                          : '+',
                     n[1].text);
}

FloatReason infinity(const OpInfo& info, const OpForm& op, ptx::Type type, const std::vector<Number>& n) {
  if ((op.is(Opcode::Div) && n[1].zero()) || (op.is(Opcode::Rcp, Opcode::Rsqrt) && n[0].zero())) {
    return {fmt::format("a division by zero ({})", formula(info, op, n)), std::string(kGuardDivisor)};
  }
  if (op.is(Opcode::Lg2)) return {"the logarithm of zero", "clamp the argument away from zero"};

  const numerics::Format format = FloatLayout(type).format;
  const std::string largest = value_text(ptx::element_of(type), format.max_finite());
  const std::string_view name = ptx::name_of(ptx::element_of(type));
  if (info.exponential) {
    return {fmt::format("an exponential overflows {}, whose largest number is {}", name, largest),
            "subtract the largest argument before taking exponentials, as a stable softmax does"};
  }
  const std::string value = op.is(Opcode::Cvt) && n[0].text.empty() ? "an integer" : formula(info, op, n);
  return {fmt::format("{} overflows {}, whose largest number is {}", value, name, largest),
          format.width() == 64 ? "rescale the values" : "compute in a wider type, or rescale the values"};
}

// Whether the product of a fused instruction would have failed by itself.
bool product_fails(Taint taint, ptx::Type type, const std::vector<Number>& n) {
  const numerics::Format format = FloatLayout(type).format;
  const double product = std::abs(n[0].value * n[1].value);
  if (taint == Taint::Flushed) return n[2].zero();
  return taint == Taint::Nan ? std::isnan(product)
                             : product > numerics::to_double(format, format.max_finite());
}

FloatReason library_answer(const Poison& poison) {
  const OpInfo& info = *poison.birth->site.op->info;
  std::vector<double> tested;
  std::string arguments;
  for (Number number : operands_of(poison, 0)) {
    if (number.text.empty()) continue;
    if (info.argument_is_scaled)
      number.text = value_text(ptx::Type::F64, std::bit_cast<uint64_t>(number.value *= 0x1p-54));
    tested.push_back(number.value);
    if (arguments.empty()) arguments = number.text;
  }
  const bool nan = poison.taint == Taint::Nan;
  const std::string call =
      math_call_at(poison.birth->site, tested, nan)
          .value_or(fmt::format("{}{}{}", info.exponential && !nan ? "an exponential" : "a math function",
                                arguments.empty() ? "" : " of ", arguments));
  if (nan) return {call + " is outside its domain", std::string(kClampArgument)};
  if (info.exponential)
    return {call + " overflows",
            "subtract the largest argument before taking exponentials, as a stable softmax does"};
  return {call + " overflows, or is at a pole", "clamp the argument"};
}

FloatReason library_reason(const LibraryBirth& birth, Taint taint) {
  const std::string& api = birth.call->api;
  const auto hint = [&](const char* for_library, const char* for_operator) {
    return birth.in_operator ? for_operator : for_library;
  };
  if (taint == Taint::Infinity) {
    const numerics::Format format = FloatLayout(birth.type).format;
    return {fmt::format("{} makes {} infinite from finite inputs, and the largest {} is {}", api,
                        birth.element, ptx::name_of(birth.type), value_text(birth.type, format.max_finite())),
            hint("use a wider type, or rescale the values; in a solve, look for a zero on the diagonal",
                 "look for a division by zero or a log(0); against overflow use a wider type, and subtract "
                 "the maximum before an exp")};
  }
  if (birth.infinite_input.empty()) {
    return {fmt::format("{} makes {} NaN from finite inputs", api, birth.element),
            hint("terms may have overflowed with both signs; in a solve, look for a zero on the diagonal",
                 "look for 0 / 0, the log, root or power of a negative number, or a mean of nothing")};
  }
  return {fmt::format("{} computes {} from {}, which is infinite", api, birth.element, birth.infinite_input),
          hint("in a sum of products, 0 * inf and inf - inf are NaN: keep the inputs finite",
               "0 * inf, inf - inf and inf / inf are NaN, and so is the softmax of a row that is all -inf")};
}

}  // namespace

std::span<const Witness> operands_shown(const Birth& birth) {
  const OpInfo& info = *birth.site.op->info;
  return std::span(birth.operands)
      .first(birth.operands.size() - (info.library_answer ? 0 : info.arguments.size()));
}

FloatReason reason_for(const Poison& poison) {
  if (poison.birth->library) return library_reason(*poison.birth->library, poison.taint);
  const OpInfo& info = *poison.birth->site.op->info;
  OpForm op = info;
  if (poison.birth->product) return product_reason(poison);
  if (info.library_answer) return library_answer(poison);
  const std::optional<std::string> call = call_around(poison);
  if (call && poison.taint == Taint::Nan)
    return {*call + " is outside its domain", std::string(kClampArgument)};

  const bool reducing_copy = !info.addresses.empty();
  if (reducing_copy) op.opcode = Opcode::Red;
  const ptx::Type type = reducing_copy ? poison.birth->operands.front().value.type
                         : info.memory ? info.type
                                       : info.results.front().type;
  // Of a packed pair, the element to explain is the one that fails, or else the larger.
  std::vector<Number> operands = operands_of(poison, 0);
  if (FloatLayout(type).count > 1) {
    std::vector<Number> upper = operands_of(poison, 1);
    const auto size = [](const std::vector<Number>& n) {
      return n[0].infinite() || n[1].infinite() ? 0 : std::max(std::abs(n[0].value), std::abs(n[1].value));
    };
    if (poison.taint == Taint::Nan ? !invalid_operation(op, operands) : size(upper) > size(operands))
      operands = std::move(upper);
  }

  const bool in_product =
      info.fused_with != nullptr && op.is(Opcode::Fma) && product_fails(poison.taint, type, operands);
  if (in_product) op.opcode = Opcode::Mul;
  // A fused division multiplies by a reciprocal.
  if (in_product && info.fused_division && (operands[1].zero() || operands[1].infinite())) {
    op.opcode = Opcode::Div;
    operands[1] = operands[1].zero() ? Number{HUGE_VAL, "inf"} : Number{0, "0"};
  }

  constexpr std::string_view kDropFtz =
      ".ftz comes from --use_fast_math or -ftz=true: build with -ftz=false, or rescale the values";
  // No clamp is right here: a negative base has a whole power.
  if (poison.taint == Taint::Nan && op.is(Opcode::Lg2) && info.exponential) {
    return {fmt::format("fast math computes a power as exp2(y * log2(x)), and the base is negative ({})",
                        operands[0].text),
            "multiply a small whole power out, as x * x; or take fabsf of the base and put the sign back. "
            "powf is right without --use_fast_math"};
  }
  if (poison.taint == Taint::Flushed) {
    return {fmt::format(".ftz flushed {} to zero", formula(info, op, operands)), std::string(kDropFtz),
            in_product};
  }
  FloatReason reason = poison.taint == Taint::Infinity
                           ? infinity(info, op, type, operands)
                           : invalid_operation(op, operands).value_or(FloatReason{"an invalid operation"});
  for (const Number& operand : operands) {
    if (!operand.flushed) continue;
    reason = {fmt::format("{}, after .ftz flushed the subnormal {} to zero", reason.text, operand.text),
              std::string(kDropFtz)};
    break;
  }
  if (call) reason.text += ", in " + *call;
  reason.in_product = in_product;
  return reason;
}

}  // namespace ptxemu
