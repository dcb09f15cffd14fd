#include "frontend/parse/scopes.h"

#include <utility>

#include "frontend/text.h"

namespace ptxemu::ptx {

void Scopes::open(const Token& at) {
  constexpr size_t kMostBlocks = 256;
  if (starts_.size() == kMostBlocks) fail(at, "blocks are nested too deeply");
  starts_.push_back(symbols_.size());
}

void Scopes::close() {
  for (; symbols_.size() > starts_.back(); symbols_.pop_back()) {
    const Symbol& symbol = symbols_.back();
    Table& table = symbol.count ? families_ : names_;
    if (symbol.shadowed == kNone) {
      table.erase(symbol.name);
    } else {
      table[symbol.name] = symbol.shadowed;
    }
  }
  starts_.pop_back();
}

void Scopes::push(const Token& name, Symbol symbol) {
  const auto [entry, is_new] = (symbol.count ? families_ : names_).try_emplace(name.text, symbols_.size());
  if (!is_new) {
    if (starts_.empty() || entry->second >= starts_.back()) fail_on_name(name, "is already declared");
    symbol.shadowed = std::exchange(entry->second, symbols_.size());
  }
  symbol.name = name.text;
  symbols_.push_back(std::move(symbol));
}

void Scopes::declare(const Token& name, Binding binding) { push(name, {.binding = binding}); }

void Scopes::declare_register(const Token& name, const Register& like, std::optional<uint32_t> count) {
  // The parameters have the first scope, and the body has the second.
  push(name, {.binding = {Operand::Kind::Register, kNone},
              .type = like.type,
              .vector = like.vector,
              .nested = starts_.size() > 2,
              .count = count});
}

Scopes::Member Scopes::find_member(std::string_view name) const {
  size_t digits = name.size();
  while (digits > 0 && name[digits - 1] >= '0' && name[digits - 1] <= '9') --digits;
  const auto number = to_number(name.substr(digits));
  if (!number) return {};
  const auto found = families_.find(name.substr(0, digits));
  uint32_t family = found == families_.end() ? kNone : found->second;
  while (family != kNone && *number >= *symbols_[family].count) family = symbols_[family].shadowed;
  return {family, *number};
}

uint32_t& Scopes::index_of(Member member) {
  constexpr size_t kAllowancePerUse = 4;
  dense_allowance_ += kAllowancePerUse;
  Symbol& family = symbols_[member.family];
  if (family.dense.empty() && family.sparse.empty() && *family.count <= dense_allowance_) {
    dense_allowance_ -= *family.count;
    family.dense.assign(*family.count, kNone);
  }
  if (!family.dense.empty()) return family.dense[member.number];
  return family.sparse.try_emplace(member.number, kNone).first->second;
}

std::optional<Binding> Scopes::find(std::string_view name, Function& function) {
  const auto named = names_.find(name);
  const Member member = find_member(name);
  const bool is_member = member.family != kNone && (named == names_.end() || member.family > named->second);
  if (!is_member && named == names_.end()) return std::nullopt;

  Symbol& symbol = symbols_[is_member ? member.family : named->second];
  uint32_t& index = is_member ? index_of(member) : symbol.binding.index;
  if (index == kNone) {
    index = function.registers.size();
    function.registers.push_back({std::string(name), symbol.type, symbol.vector, symbol.nested});
  }
  return Binding{symbol.binding.kind, index};
}

std::optional<Binding> Scopes::find_in_module(std::string_view name) const {
  const auto found = names_.find(name);
  if (found == names_.end()) return std::nullopt;
  const Binding binding = symbols_[found->second].binding;
  const bool in_module =
      binding.kind == Operand::Kind::ModuleVariable || binding.kind == Operand::Kind::Function;
  return in_module ? std::optional(binding) : std::nullopt;
}

}  // namespace ptxemu::ptx
