#include "emulator/jit/translate/ir_builder.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <vector>

#include "support/bits.h"

namespace ptxemu::jit {
namespace {

struct ElementRow {
  unsigned bits;
  std::string_view name;
  std::string_view mangled;
};
constexpr std::array<ElementRow, 11> kElements{{{0, "void", ""},
                                                {1, "i1", "i1"},
                                                {8, "i8", "i8"},
                                                {16, "i16", "i16"},
                                                {32, "i32", "i32"},
                                                {64, "i64", "i64"},
                                                {128, "i128", "i128"},
                                                {16, "half", "f16"},
                                                {32, "float", "f32"},
                                                {64, "double", "f64"},
                                                {64, "ptr", ""}}};

const ElementRow& row_of(Element element) { return kElements.at(static_cast<size_t>(element)); }

bool is_float(Element element) { return element >= Element::F16 && element <= Element::F64; }

// A value without its kind in front.
struct Bare {
  Ref ref;
};

struct PlainFormatter {
  static constexpr auto parse(fmt::format_parse_context& context) { return context.begin(); }
};

}  // namespace
}  // namespace ptxemu::jit

template <>
struct fmt::formatter<ptxemu::jit::Kind> : ptxemu::jit::PlainFormatter {
  static auto format(ptxemu::jit::Kind kind, format_context& context) {
    const std::string_view name = ptxemu::jit::row_of(kind.element).name;
    return kind.lanes == 0 ? fmt::format_to(context.out(), "{}", name)
                           : fmt::format_to(context.out(), "<{} x {}>", kind.lanes, name);
  }
};

template <>
struct fmt::formatter<ptxemu::jit::Bare> : ptxemu::jit::PlainFormatter {
  static auto format(const ptxemu::jit::Bare& bare, format_context& context) {
    const ptxemu::jit::Ref& ref = bare.ref;
    if (!ref.literal) return fmt::format_to(context.out(), "%v{}", ref.number);
    if (ref.kind.element == ptxemu::jit::Element::Pointer) return fmt::format_to(context.out(), "null");
    const unsigned bits = std::min(ref.bits(), 64U);
    const uint64_t number = ref.number & ptxemu::low_bits(bits);
    if (!ptxemu::jit::is_float(ref.kind.element)) return fmt::format_to(context.out(), "{}", number);
    return fmt::format_to(context.out(), "bitcast (i{} {} to {})", bits, number, ref.kind);
  }
};

template <>
struct fmt::formatter<ptxemu::jit::Ref> : ptxemu::jit::PlainFormatter {
  static auto format(const ptxemu::jit::Ref& ref, format_context& context) {
    return fmt::format_to(context.out(), "{} {}", ref.kind, ptxemu::jit::Bare{ref});
  }
};

template <>
struct fmt::formatter<ptxemu::jit::Label> : ptxemu::jit::PlainFormatter {
  static auto format(ptxemu::jit::Label label, format_context& context) {
    return fmt::format_to(context.out(), "label %b{}", static_cast<uint32_t>(label));
  }
};

namespace ptxemu::jit {

unsigned bits_of(Element element) { return row_of(element).bits; }

Element integer_of(unsigned bits) {
  return static_cast<Element>(std::ranges::find(kElements, bits, &ElementRow::bits) - kElements.begin());
}

Element float_of(unsigned bits) {
  return bits == 64 ? Element::F64 : bits == 32 ? Element::F32 : Element::F16;
}

template <class... Arguments>
void IrBuilder::write(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  if (!silent_) fmt::format_to(fmt::appender(body_), format, std::forward<Arguments>(arguments)...);
}

template <class... Arguments>
Ref IrBuilder::define(Kind kind, fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  const Ref result = fresh(kind);
  write("\n%v{} = ", result.number);
  write(format, std::forward<Arguments>(arguments)...);
  return result;
}

Ref IrBuilder::vector(Element element, std::span<const int64_t> numbers) {
  const Kind kind{element, static_cast<uint16_t>(numbers.size())};
  const Ref result = define(kind, "bitcast {} <", kind);
  for (const int64_t& number : numbers)
    write("{}{}", &number == numbers.data() ? "" : ",", literal(element, number));
  write("> to {}", kind);
  return result;
}

Ref IrBuilder::splat(const Ref& value, unsigned lanes) {
  if (value.is_vector() || lanes == 0) return value;
  const Kind one{value.kind.element, 1};
  const Ref single = define(one, "insertelement {} undef, {}, i32 0", one, value);
  return define({one.element, static_cast<uint16_t>(lanes)},
                "shufflevector {}, {} undef, <{} x i32> zeroinitializer", single, one, lanes);
}

Ref IrBuilder::binary(std::string_view opcode, const Ref& a, const Ref& b) {
  const Ref x = splat(a, b.kind.lanes);
  const Ref y = splat(b, a.kind.lanes);
  return define(x.kind, "{} {}, {}", opcode, x, Bare{y});
}

Ref IrBuilder::compare(std::string_view relation, const Ref& a, const Ref& b) {
  const Ref x = splat(a, b.kind.lanes);
  const Ref y = splat(b, a.kind.lanes);
  return define(x.kind.of(Element::I1), "{}cmp {} {}, {}", is_float(x.kind.element) ? 'f' : 'i', relation, x,
                Bare{y});
}

Ref IrBuilder::select(const Ref& condition, const Ref& a, const Ref& b) {
  const unsigned lanes = std::max({condition.kind.lanes, a.kind.lanes, b.kind.lanes});
  const Ref x = splat(a, lanes);
  const Ref y = splat(b, lanes);
  const Ref chosen = define(x.kind, "select {}, {}, {}", condition, x, y);
  // LLVM 14 moves an extension into a choice between two loads, and forgets to widen the condition. 19 is the
  // first that is known not to.
  return PTXEMU_LLVM_MAJOR < 19 && condition.is_vector() ? unary("freeze", chosen) : chosen;
}

Ref IrBuilder::unary(std::string_view opcode, const Ref& a) { return define(a.kind, "{} {}", opcode, a); }

Ref IrBuilder::cast(std::string_view opcode, const Ref& a, Element to) {
  return define(a.kind.of(to), "{} {} to {}", opcode, a, a.kind.of(to));
}

Ref IrBuilder::resize(const Ref& a, unsigned bits, bool is_signed) {
  if (bits == a.bits()) return a;
  return cast(bits < a.bits() ? "trunc" : is_signed ? "sext" : "zext", a, integer_of(bits));
}

Ref IrBuilder::bitcast(const Ref& a, Kind to) {
  return a.kind == to ? a : define(to, "bitcast {} to {}", a, to);
}

Ref IrBuilder::intrinsic(std::string_view name, std::initializer_list<Ref> operands, bool flag) {
  const Kind kind = std::ranges::max(operands, {}, [](const Ref& each) { return each.kind.lanes; }).kind;
  if (silent_) return fresh(kind);
  std::vector<Ref> arguments;
  for (const Ref& operand : operands) arguments.push_back(splat(operand, kind.lanes));
  if (flag) arguments.push_back(literal(Element::I1, 0));
  std::vector<Kind> kinds;
  std::ranges::transform(arguments, std::back_inserter(kinds), &Ref::kind);
  const std::string callee =
      fmt::format("{} @llvm.{}.{}{}", kind, name, kind.lanes != 0 ? fmt::format("v{}", kind.lanes) : "",
                  row_of(kind.element).mangled);
  declarations_.insert(fmt::format("declare {}({})\n", callee, fmt::join(kinds, ", ")));
  return define(kind, "call {}({})", callee, fmt::join(arguments.begin(), arguments.end(), ", "));
}

Ref IrBuilder::deposit_bits(const Ref& bits, uint64_t places) {
  if (!silent_) declarations_.insert("declare i64 @llvm.x86.bmi.pdep.64(i64, i64)\n");
  return define(bits.kind, "call i64 @llvm.x86.bmi.pdep.64({}, {})", bits, like(bits, places));
}

Ref IrBuilder::shuffle(const Ref& a, const Ref& b, std::span<const int64_t> indices) {
  return define({a.kind.element, static_cast<uint16_t>(indices.size())},
                "shufflevector {}, {}, <{} x i32> <i32 {}>", a, b, indices.size(),
                fmt::join(indices, ",i32 "));
}

Ref IrBuilder::insert(const Ref& vector, const Ref& element, unsigned index) {
  return define(vector.kind, "insertelement {}, {}, i32 {}", vector, element, index);
}

Ref IrBuilder::extract(const Ref& vector, const Ref& index) {
  return define({vector.kind.element}, "extractelement {}, {}", vector, index);
}

Ref IrBuilder::offset(const Ref& pointer, const Ref& bytes) {
  if (bytes.literal && bytes.number == 0) return pointer;
  return define(pointer.kind, "getelementptr i8, {}, {}", pointer, bytes);
}

Ref IrBuilder::load(Kind kind, const Ref& pointer, int64_t at, unsigned alignment) {
  const Ref from = offset(pointer, at);
  return define(kind, "load {}, {}, align {}", kind, from, alignment);
}

void IrBuilder::store(const Ref& value, const Ref& pointer, int64_t at, unsigned alignment) {
  const Ref to = offset(pointer, at);
  write("\nstore {}, {}, align {}", value, to, alignment);
}

Ref IrBuilder::look_up(std::span<const int64_t> words, const Ref& index) {
  if (silent_) return fresh(index.kind);
  const std::string table = fmt::format("[{} x i32] [i32 {}]", words.size(), fmt::join(words, ",i32 "));
  const size_t name = tables_.try_emplace(table, tables_.size()).first->second;
  declarations_.insert(fmt::format("@table{} = private unnamed_addr constant {}\n", name, table));
  const Ref places =
      define(index.kind.of(Element::Pointer), "getelementptr i32, ptr @table{}, {}", name, index);
  if (!index.is_vector()) return load(index.kind, places, 0, 4);
  const Ref all = splat(literal(Element::I1, 1), index.kind.lanes);
  const std::string callee =
      fmt::format("{0} @llvm.masked.gather.v{1}i32.v{1}p0", index.kind, index.kind.lanes);
  declarations_.insert(
      fmt::format("declare {}({}, i32, {}, {})\n", callee, places.kind, all.kind, index.kind));
  return define(index.kind, "call {}({}, i32 4, {}, {} undef)", callee, places, all, index.kind);
}

void IrBuilder::store_masked(const Ref& value, const Ref& mask, const Ref& pointer, int64_t at) {
  const Ref to = offset(pointer, at);
  if (silent_) return;
  const std::string callee =
      fmt::format("void @llvm.masked.store.v{}{}.p0", value.kind.lanes, row_of(value.kind.element).mangled);
  declarations_.insert(fmt::format("declare {}({}, ptr, i32, {})\n", callee, value.kind, mask.kind));
  write("\ncall {}({}, {}, i32 1, {})", callee, value, to, mask);
}

void IrBuilder::prefetch(const Ref& pointer, int64_t at) {
  const Ref from = offset(pointer, at);
  if (!silent_) declarations_.insert("declare void @llvm.prefetch.p0(ptr, i32, i32, i32)\n");
  write("\ncall void @llvm.prefetch.p0({}, i32 0, i32 3, i32 1)", from);
}

Ref IrBuilder::call(Element result, const Ref& function, std::initializer_list<Ref> arguments) {
  if (result != Element::Void)
    return define({result}, "call {} {}({})", Kind{result}, Bare{function},
                  fmt::join(arguments.begin(), arguments.end(), ", "));
  write("\ncall void {}({})", Bare{function}, fmt::join(arguments.begin(), arguments.end(), ", "));
  return {};
}

void IrBuilder::place(Label label) {
  here_ = label;
  write("\nb{}:", static_cast<uint32_t>(label));
}

void IrBuilder::jump(Label to) { write("\nbr {}", to); }

void IrBuilder::branch(const Ref& condition, Label if_true, Label if_false, Odds odds) {
  write("\nbr {}, {}, {}", condition, if_true, if_false);
  // Left to itself, LLVM makes two branches of `a || b`, and either may be far harder to predict than both.
  write(", !{} !{}", odds == Odds::Unknown ? "unpredictable" : "prof", static_cast<int>(odds));
}

void IrBuilder::branch_by(const Ref& index, std::span<const Label> labels) {
  write("\nswitch {}, {} [", index, labels.front());
  for (size_t i = 1; i < labels.size(); ++i) write(" i32 {}, {}", i, labels[i]);
  write(" ]");
}

void IrBuilder::give(uint32_t result) { write("\nret i32 {}", result); }

Ref IrBuilder::phi(const Ref& a, Label from_a, const Ref& b, Label from_b) {
  return define(a.kind, "phi {} [{}, %b{}], [{}, %b{}]", a.kind, Bare{a}, static_cast<uint32_t>(from_a),
                Bare{b}, static_cast<uint32_t>(from_b));
}

std::string IrBuilder::finish(std::span<const Ref> parameters, std::string_view attributes) const {
  return fmt::format(
      "define i32 @routine({}) nounwind {} {{{}\n}}\n{}"
      "!0 = !{{!\"branch_weights\", i32 1000, i32 1}}\n"
      "!1 = !{{!\"branch_weights\", i32 1, i32 1000}}\n!2 = !{{}}\n",
      fmt::join(parameters, ", "), attributes, std::string_view(body_.data(), body_.size()),
      fmt::join(declarations_, ""));
}

}  // namespace ptxemu::jit
