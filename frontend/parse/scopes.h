// What each name means at the parser's present position.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "frontend/module.h"
#include "frontend/parse/lexer.h"

namespace ptxemu::ptx {

struct Binding {
  Operand::Kind kind = Operand::Kind::Register;
  uint32_t index = 0;
};

// Labels are not here: they may be used before they are defined, so the body's parser resolves them.
// Names are views, and must outlive this.
class Scopes {
 public:
  void open(const Token& at);
  void close();

  void declare(const Token& name, Binding binding);
  // With a count, declares name0, name1 and so on.
  void declare_register(const Token& name, const Register& like, std::optional<uint32_t> count);

  // A register enters `function` when it is first found.
  std::optional<Binding> find(std::string_view name, Function& function);
  std::optional<Binding> find_in_module(std::string_view name) const;

 private:
  static constexpr uint32_t kNone = UINT32_MAX;
  using Table = std::unordered_map<std::string_view, uint32_t>;

  struct Symbol {
    std::string_view name;
    Binding binding;
    uint32_t shadowed = kNone;  // the symbol of the same name that this one hides
    Type type = Type::None;
    uint8_t vector = 1;
    bool nested = false;
    std::optional<uint32_t> count;
    // The registers of a family that are in use. Compilers number them densely; a huge number must not cost
    // memory.
    std::vector<uint32_t> dense;
    std::unordered_map<uint32_t, uint32_t> sparse;
  };

  struct Member {
    uint32_t family = kNone;
    uint32_t number = 0;
  };

  void push(const Token& name, Symbol symbol);
  Member find_member(std::string_view name) const;
  uint32_t& index_of(Member member);

  std::vector<Symbol> symbols_;   // inner ones come later
  std::vector<uint32_t> starts_;  // the first symbol of each open scope
  Table names_;
  Table families_;
  size_t dense_allowance_ = size_t{1} << 20;
};

}  // namespace ptxemu::ptx
