// Writes LLVM's IR as text. So the emulator needs none of LLVM, and the text is the key of its own code.
#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <initializer_list>
#include <map>
#include <set>
#include <span>
#include <string>
#include <string_view>

namespace ptxemu::jit {

enum class Element : uint8_t { Void, I1, I8, I16, I32, I64, I128, F16, F32, F64, Pointer };

unsigned bits_of(Element element);
Element integer_of(unsigned bits);
Element float_of(unsigned bits);

struct Kind {
  Element element = Element::Void;
  uint16_t lanes = 0;  // 0 for a scalar

  Kind of(Element other) const { return {other, lanes}; }
  bool operator==(const Kind&) const = default;
};

// A value of the IR.
struct Ref {
  Kind kind;
  bool literal = false;
  uint64_t number = 0;  // its bits if it is a literal, which is a scalar; or else its name

  explicit operator bool() const { return kind.element != Element::Void; }
  bool operator==(const Ref&) const = default;
  bool is_vector() const { return kind.lanes != 0; }
  unsigned bits() const { return bits_of(kind.element); }
};

enum class Label : uint32_t {};

// Where a scalar meets a vector, it stands for all lanes.
class IrBuilder {
 public:
  // A silent one only hands out values, for the passes that look for shapes.
  explicit IrBuilder(bool silent) : silent_(silent) {}
  bool is_silent() const { return silent_; }

  static Ref literal(Element element, uint64_t bits) { return {{element}, true, bits}; }
  static Ref like(const Ref& model, uint64_t bits) { return literal(model.kind.element, bits); }
  Ref fresh(Kind kind) { return {kind, false, next_value_++}; }
  Ref vector(Element element, std::span<const int64_t> numbers);
  Ref splat(const Ref& value, unsigned lanes);

  Ref binary(std::string_view opcode, const Ref& a, const Ref& b);
  Ref binary(std::string_view opcode, const Ref& a, uint64_t b) { return binary(opcode, a, like(a, b)); }
  Ref compare(std::string_view relation, const Ref& a, const Ref& b);
  Ref compare(std::string_view relation, const Ref& a, uint64_t b) {
    return compare(relation, a, like(a, b));
  }
  Ref select(const Ref& condition, const Ref& a, const Ref& b);
  Ref unary(std::string_view opcode, const Ref& a);
  Ref cast(std::string_view opcode, const Ref& a, Element to);
  Ref resize(const Ref& a, unsigned bits, bool is_signed);
  Ref bitcast(const Ref& a, Kind to);
  Ref as_float(const Ref& a) { return bitcast(a, a.kind.of(float_of(a.bits()))); }
  Ref as_integer(const Ref& a) { return bitcast(a, a.kind.of(integer_of(a.bits()))); }
  // An intrinsic whose result and operands are of one kind. A `flag` of false follows them if asked for.
  Ref intrinsic(std::string_view name, std::initializer_list<Ref> operands, bool flag = false);
  Ref deposit_bits(const Ref& bits, uint64_t places);  // of an i64, as pdep does

  Ref shuffle(const Ref& a, const Ref& b, std::span<const int64_t> indices);
  Ref insert(const Ref& vector, const Ref& element, unsigned index);
  Ref extract(const Ref& vector, const Ref& index);

  Ref offset(const Ref& pointer, const Ref& bytes);
  Ref offset(const Ref& pointer, int64_t bytes) { return offset(pointer, literal(Element::I64, bytes)); }
  Ref load(Kind kind, const Ref& pointer, int64_t at, unsigned alignment = 1);
  void store(const Ref& value, const Ref& pointer, int64_t at, unsigned alignment = 1);
  Ref look_up(std::span<const int64_t> words, const Ref& index);  // in a table of i32
  void store_masked(const Ref& value, const Ref& mask, const Ref& pointer, int64_t at);
  void prefetch(const Ref& pointer, int64_t at);
  Ref call(Element result, const Ref& function, std::initializer_list<Ref> arguments);

  Label label() { return Label{next_label_++}; }
  Label here() const { return here_; }
  void place(Label label);
  void jump(Label to);
  enum class Odds : uint8_t { Likely, Unlikely, Unknown };
  void branch(const Ref& condition, Label if_true, Label if_false, Odds odds = Odds::Unknown);
  void branch_by(const Ref& index, std::span<const Label> labels);
  void give(uint32_t result);
  Ref phi(const Ref& a, Label from_a, const Ref& b, Label from_b);

  // The module, with all that was written as the body of its one function.
  std::string finish(std::span<const Ref> parameters, std::string_view attributes) const;

 private:
  template <class... Arguments>
  void write(fmt::format_string<Arguments...> format, Arguments&&... arguments);
  template <class... Arguments>
  Ref define(Kind kind, fmt::format_string<Arguments...> format, Arguments&&... arguments);

  bool silent_;
  uint32_t next_value_ = 0;
  uint32_t next_label_ = 0;
  Label here_{};
  fmt::memory_buffer body_;
  std::set<std::string> declarations_;
  std::map<std::string, size_t> tables_;
};

}  // namespace ptxemu::jit
