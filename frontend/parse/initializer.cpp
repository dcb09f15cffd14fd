// PTX ISA, "Initializers".
#include <bit>
#include <cstring>

#include "frontend/parse/constant.h"
#include "frontend/parse/context.h"

namespace ptxemu::ptx {
namespace {

class InitializerParser {
 public:
  InitializerParser(Context& context, Function* function, Variable& variable)
      : context_(context),
        lexer_(context.lexer),
        function_(function ? *function : no_function_),
        variable_(variable),
        extents_(variable.dimensions),
        item_bytes_(bits_of(variable.type) / 8) {
    if (variable.vector > 1) extents_.push_back(variable.vector);
  }

  void parse() {
    if (is_opaque(variable_.type)) return parse_properties();
    if (extents_.empty()) return parse_item();
    const uint64_t rows = parse_list(0);
    if (extents_.front() != 0) return;
    variable_.dimensions.front() = rows;
    variable_.bytes = rows * row_bytes();
  }

 private:
  uint64_t row_bytes() const {
    uint64_t bytes = item_bytes_;
    for (size_t level = 1; level < extents_.size(); ++level) bytes *= extents_[level];
    return bytes;
  }

  // Gives the number of entries. The manual says that a short inner list is padded with zeros, but ptxas 13.0
  // lays all items end to end, so that is what a device sees.
  uint64_t parse_list(size_t level) {
    const uint64_t most = extents_[level] != 0 ? extents_[level] : kMaxVariableBytes / row_bytes();
    uint64_t count = 0;
    lexer_.expect('{');
    if (lexer_.accept('}')) return 0;
    do {
      if (count++ == most) fail(lexer_.peek(), "the initialiser has more elements than the variable");
      if (level + 1 < extents_.size()) {
        parse_list(level + 1);
      } else {
        parse_item();
      }
    } while (lexer_.accept(','));
    lexer_.expect('}');
    return count;
  }

  bool at_address() const { return lexer_.at(Token::Kind::Name) && !lexer_.at("WARP_SZ"); }

  void parse_item() {
    const Token start = lexer_.peek();
    const uint64_t offset = variable_.initializer.size();
    variable_.initializer.resize(offset + item_bytes_);
    if (at_address()) {
      if (item_bytes_ != 4 && item_bytes_ != 8) fail(start, "an address needs a 32-bit or 64-bit variable");
      return parse_address({.offset = offset, .bytes = item_bytes_});
    }
    const Constant value = parse_constant(lexer_);
    if (!lexer_.accept('(')) return store(offset, bits_for(start, value));

    const int shift = std::countr_zero(value.bits) / 8 * 8;
    if (shift == 64 || value.bits >> shift != 0xFF) fail(start, "a mask must select one whole byte");
    if (at_address()) {
      parse_address({.offset = offset, .bytes = 1, .first_byte = static_cast<uint8_t>(shift / 8)});
    } else {
      store(offset, (parse_integer(lexer_) >> shift) & 0xFF);
    }
    lexer_.expect(')');
  }

  void parse_address(Relocation relocation) {
    relocation.generic = lexer_.at("generic") && lexer_.peek_second().text == "(";
    if (relocation.generic) {
      lexer_.take();
      lexer_.take();
    }
    const Token name = lexer_.expect(Token::Kind::Name, "a variable or a function");
    const auto binding = context_.scopes.find(name.text, function_);
    if (!binding) fail_on_name(name, "is not declared");
    relocation.target = {.kind = binding->kind, .type = Type::U64, .index = binding->index};
    const Variable* target = variable_of(context_.module, function_, relocation.target);
    const bool is_static = target && (target->space == Space::Global || target->space == Space::Const);
    if (!is_static && binding->kind != Operand::Kind::Function) {
      fail_on_name(name, "is not a function or a .global or .const variable");
    }
    if (relocation.generic) lexer_.expect(')');
    relocation.target.value = parse_offset(lexer_);
    variable_.relocations.push_back(std::move(relocation));
  }

  uint64_t bits_for(const Token& at, Constant value) const {
    const Type type = variable_.type;
    if (value.is_integer() && type != Type::F32 && type != Type::F64) return value.bits;
    const bool is_single = type == Type::F32 || type == Type::B32;
    if (!is_single && type != Type::F64 && type != Type::B64) {
      fail(at, "this variable cannot hold a floating-point constant");
    }
    if (value.kind == Constant::Kind::Float32) return value.bits;  // ptxas does not widen it for an .f64
    const double number = value.to_double();
    return is_single ? std::bit_cast<uint32_t>(static_cast<float>(number)) : std::bit_cast<uint64_t>(number);
  }

  void store(uint64_t offset, uint64_t bits) {
    std::memcpy(&variable_.initializer[offset], &bits, std::min<size_t>(item_bytes_, sizeof bits));
  }

  // PTX ISA, "Texture Sampler and Surface Types": { filter_mode = nearest, ... }.
  void parse_properties() {
    lexer_.expect('{');
    do {
      const Token key = lexer_.expect(Token::Kind::Name, "a property's name");
      lexer_.expect('=');
      variable_.properties.emplace_back(
          key.text, at_address() ? std::string(lexer_.take().text) : std::to_string(parse_integer(lexer_)));
    } while (lexer_.accept(','));
    lexer_.expect('}');
  }

  Context& context_;
  Lexer& lexer_;
  Function no_function_;
  Function& function_;
  Variable& variable_;
  std::vector<uint64_t> extents_;  // a vector is one more dimension
  uint8_t item_bytes_;
};

}  // namespace

void parse_initializer(Context& context, Function* function, Variable& variable) {
  InitializerParser(context, function, variable).parse();
}

}  // namespace ptxemu::ptx
