#include "tests/frontend/form_samples.h"

#include <algorithm>
#include <map>
#include <set>

#include "frontend/forms/counts.h"
#include "frontend/forms/mnemonic.h"

namespace ptxemu::ptx {
namespace {

bool is_extra(const Slot& slot) { return slot.optional && !slot.accepts("v2"); }

// Every combination of required words and vector sizes; each of them again with one more word, for each
// optional word.
std::vector<Choice> choices_of(const Row& row) {
  std::vector<Choice> choices{Choice(row.slots.size())};
  for (size_t at = 0; at < row.slots.size(); ++at) {
    if (is_extra(row.slots[at])) continue;
    std::vector<Choice> longer;
    if (row.slots[at].optional) longer = choices;
    for (const Choice& choice : choices) {
      for (const std::string_view word : row.slots[at].words) longer.emplace_back(choice)[at] = word;
    }
    choices = std::move(longer);
  }
  const size_t bare = choices.size();
  for (size_t at = 0; at < row.slots.size(); ++at) {
    if (!is_extra(row.slots[at])) continue;
    for (const std::string_view word : row.slots[at].words) {
      for (size_t i = 0; i < bare; ++i) {
        Choice choice = choices[i];
        choice[at] = word;
        if (row.slots[at].tied) choice[at - 1] = row.slots[at - 1].words[0];
        if (at + 1 < row.slots.size() && row.slots[at + 1].tied) choice[at + 1] = row.slots[at + 1].words[0];
        choices.push_back(std::move(choice));
      }
    }
  }
  return choices;
}

std::string spell(std::string_view opcode, const Choice& choice) {
  std::string text(opcode);
  for (const std::string_view word : choice) {
    if (!word.empty()) text.append(".").append(word);
  }
  if (const size_t star = text.find('*'); star != std::string::npos) {
    text.replace(star, 1, opcode == "wgmma" ? "16" : "0");
  }
  return text;
}

// What the table leaves open: the value of a constant, and the length of a `*any` vector.
struct Guess {
  int constant;
  size_t length;
};

class OperandWriter {
 public:
  OperandWriter(const Instruction& blank, Guess guess) : blank_(blank), guess_(guess) {}

  std::string write_list(const std::vector<OperandRule>& rules) const {
    std::string text;
    for (const OperandRule& rule : rules) {
      const bool called_for =
          std::ranges::any_of(rule.present_with, [&](auto flag) { return blank_.has(flag); });
      if (rule.optional || (!rule.present_with.empty() && !called_for)) continue;
      text += (text.empty() ? "" : ", ") + write(rule);
    }
    return text;
  }

 private:
  static std::string register_for(Type type) {
    static const std::map<unsigned, std::string> by_bits{{1, "p"},  {8, "c"},  {16, "h"},
                                                         {32, "r"}, {64, "d"}, {128, "o"}};
    return by_bits.at(bits_of(type));
  }

  Type type_of(const OperandRule& rule) const {
    switch (rule.typing) {
      case OperandRule::Typing::Listed: return blank_.types.at(rule.type_index);
      case OperandRule::Typing::Fixed: return rule.type;
      case OperandRule::Typing::Wide: return bits_of(blank_.type()) == 16 ? Type::B32 : Type::B64;
      default: return Type::B64;
    }
  }

  std::string write(const OperandRule& rule) const {
    if (rule.shape == OperandRule::Shape::Address) {
      const std::string base = blank_.opcode == "tcgen05" ? "[r" : "[d";
      return rule.extras.empty() ? base + "]" : base + ", " + write_list(rule.extras) + "]";
    }
    if (rule.constant) return std::to_string(rule.name.starts_with("scale") ? 1 : guess_.constant);
    const Elements elements = expected_elements(blank_, rule, type_of(rule), 2);
    std::string text = register_for(elements.type);
    if (rule.count != Count::Scalar && (rule.count != Count::Vector || blank_.vector > 1)) {
      const size_t count = rule.count == Count::Any ? guess_.length : elements.fewest;
      const std::string more = ", " + text;
      for (size_t i = 1; i < (rule.count == Count::Texel && count == 3 ? 4 : count); ++i) text += more;
      text = "{" + text + "}";
    }
    return rule.pairing == OperandRule::Pairing::Always ? text + "|q" : text;
  }

  const Instruction& blank_;
  Guess guess_;
};

void add_samples(std::string_view opcode, const Row& row, Samples& all) {
  for (const Choice& choice : choices_of(row)) {
    const std::string spelling = spell(opcode, choice);
    const Mnemonic mnemonic = decode_mnemonic(spelling);
    std::set<std::string> variants;
    for (const Guess guess : {Guess{0, 1}, Guess{16, 2}, Guess{128, 4}}) {
      variants.insert(spelling + " " + OperandWriter(mnemonic.blank, guess).write_list(row.operands));
    }
    all.statements.insert(all.statements.end(), variants.begin(), variants.end());
    all.samples.resize(all.statements.size(), {opcode, &row, choice, spelling});
  }
}

}  // namespace

Samples sample_all_forms() {
  Samples all;
  for (const std::string_view opcode : all_opcodes()) {
    if (opcode == "bra" || opcode == "brx" || opcode == "call") continue;
    for (const Row& row : rows_of(opcode)) add_samples(opcode, row, all);
  }
  return all;
}

}  // namespace ptxemu::ptx
