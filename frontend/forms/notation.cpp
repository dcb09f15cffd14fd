#include "frontend/forms/notation.h"

#include <algorithm>
#include <cassert>
#include <initializer_list>
#include <map>
#include <mutex>
#include <utility>

#include "frontend/text.h"

namespace ptxemu::ptx {
namespace {

bool take_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

// Removes the first `mark` and all that follows, and gives the latter.
std::optional<std::string_view> take_from(std::string_view& text, std::string_view mark) {
  const size_t at = text.find(mark);
  if (at == std::string_view::npos) return std::nullopt;
  const std::string_view rest = text.substr(at + mark.size());
  text = text.substr(0, at);
  return rest;
}

template <class T>
T look_up(std::string_view name, std::initializer_list<std::pair<std::string_view, T>> choices) {
  const auto found = std::ranges::find(choices, name, &std::pair<std::string_view, T>::first);
  assert(found != choices.end());
  return found->second;
}

void expand(std::string_view alternatives, std::vector<std::string_view>& words) {
  for (std::string_view word : split(alternatives, '|')) {
    if (take_prefix(word, "$")) {
      const auto sets = named_sets();
      const auto set = std::ranges::find(sets, word, &NamedSet::name);
      assert(set != sets.end());
      expand(set->words, words);
    } else {
      words.push_back(word);
    }
  }
}

std::string_view opcodes_of(const Form& form) {
  return form.syntax.substr(0, form.syntax.find_first_of(".{"));
}

std::vector<Slot> read_slots(std::string_view text) {
  std::vector<Slot> slots;
  while (!text.empty()) {
    const bool optional = take_prefix(text, "{");
    const std::string_view group = text.substr(0, text.find(optional ? '}' : '{'));
    text.remove_prefix(group.size() + (optional ? 1 : 0));
    bool tied = false;
    for (const std::string_view alternatives : split(group, '.')) {
      expand(alternatives, slots.emplace_back(Slot{{}, optional, tied}).words);
      tied = optional;
    }
  }
  return slots;
}

void read_count(std::string_view text, OperandRule& rule) {
  using enum Count;
  if (const auto number = to_number(text)) {
    rule.count = Fixed;
    rule.fixed_count = *number;
    return;
  }
  rule.count = look_up<Count>(text, {{"v", Vector},
                                     {"parts", Parts},
                                     {"any", Any},
                                     {"x", Repeat},
                                     {"tensor", Tensor},
                                     {"texel", Texel},
                                     {"A", MatrixA},
                                     {"B", MatrixB},
                                     {"C", MatrixC}});
}

void read_type(std::string_view text, OperandRule& rule) {
  using enum OperandRule::Typing;
  if (const auto index = to_number(text)) {
    rule.type_index = *index;
  } else if (const auto type = type_named(text)) {
    rule.typing = Fixed;
    rule.type = *type;
  } else if (text == "label" || text == "targets") {
    rule.shape = text == "label" ? OperandRule::Shape::Label : OperandRule::Shape::Targets;
  } else {
    rule.typing = look_up<OperandRule::Typing>(text, {{"wide", Wide}, {"address", Address}});
  }
}

void read_value(std::string_view text, OperandRule& rule) {
  using enum Selector;
  if (take_prefix(text, "=")) rule.access = Access::Write;
  if (take_prefix(text, "+")) rule.access = Access::ReadWrite;
  rule.constant = take_prefix(text, "#");
  rule.may_be_wider = take_prefix(text, "~");
  rule.may_be_negated = take_prefix(text, "-");
  if (take_from(text, "{|")) rule.pairing = OperandRule::Pairing::Optional;
  if (take_from(text, "|")) rule.pairing = OperandRule::Pairing::Always;
  if (const auto count = take_from(text, "*")) read_count(*count, rule);
  if (const auto type = take_from(text, ":")) read_type(*type, rule);
  if (const auto selector = take_from(text, ".")) {
    rule.selector = look_up<Selector>(*selector, {{"part", Part},
                                                  {"halves", Halves},
                                                  {"half_mask", HalfMask},
                                                  {"bytes", Bytes},
                                                  {"byte_mask", ByteMask}});
  }
  rule.name = text;
}

std::vector<OperandRule> read_operands(std::string_view text) {
  std::vector<OperandRule> rules;
  while (!text.empty()) {
    OperandRule& rule = rules.emplace_back();
    if (take_prefix(text, "[")) {
      std::string_view inside = text;
      text = *take_from(inside, "]");
      rule.shape = OperandRule::Shape::Address;
      rule.extras = read_operands(take_from(inside, ", ").value_or(""));
      rule.name = inside;
    }
    std::string_view item = text;
    text = take_from(item, ", ").value_or("");
    if (const auto condition = take_from(item, "?")) {
      rule.optional = condition->empty();
      expand(*condition, rule.present_with);
    }
    if (rule.shape != OperandRule::Shape::Address) read_value(item, rule);
  }
  return rules;
}

// An opcode's rows are read when it is first met, since a small program uses few.
struct Opcode {
  std::vector<const Form*> forms;
  std::once_flag once;
  std::vector<Row> rows;
};

std::map<std::string_view, Opcode>& opcodes() {
  // Never destroyed: a program may launch kernels from its own static destructors.
  static auto& table = *[] {
    auto* index = new std::map<std::string_view, Opcode>;
    for (const auto family : {arithmetic_forms(), conversion_forms(), memory_forms(), control_forms(),
                              async_forms(), matrix_forms(), texture_forms(), video_forms()}) {
      for (const Form& form : family) {
        for (const std::string_view name : split(opcodes_of(form), '|'))
          (*index)[name].forms.push_back(&form);
      }
    }
    return index;
  }();
  return table;
}

}  // namespace

bool Slot::accepts(std::string_view word) const {
  return std::ranges::any_of(words, [&](std::string_view pattern) {
    const auto tail = take_from(pattern, "*");
    if (!tail) return pattern == word;
    std::string_view rest = word;
    return take_prefix(rest, pattern) && rest.ends_with(*tail) &&
           to_number(rest.substr(0, rest.size() - tail->size())).has_value();
  });
}

std::span<const Row> rows_of(std::string_view opcode) {
  const auto found = opcodes().find(opcode);
  if (found == opcodes().end()) return {};
  Opcode& entry = found->second;
  std::call_once(entry.once, [&] {
    for (const Form* form : entry.forms) {
      const std::string_view modifiers = form->syntax.substr(opcodes_of(*form).size());
      entry.rows.push_back({form, read_slots(modifiers), read_operands(form->operands)});
    }
  });
  return entry.rows;
}

std::vector<std::string_view> all_opcodes() {
  std::vector<std::string_view> names;
  for (const auto& entry : opcodes()) names.push_back(entry.first);
  return names;
}

}  // namespace ptxemu::ptx
