#include "frontend/forms/mnemonic.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cassert>

#include "frontend/text.h"

namespace ptxemu::ptx {
namespace {

// Words of one of the first three classes mean what they do by their order among themselves.
enum class WordClass : uint8_t { Type, Space, Layout, Free };

WordClass classify(std::string_view word) {
  if (type_named(word)) return WordClass::Type;
  if (space_named(word)) return WordClass::Space;
  return word == "row" || word == "col" ? WordClass::Layout : WordClass::Free;
}

struct Word {
  std::string_view text;
  WordClass word_class;
};

// How far some modifiers are from fitting a row.
struct Misfit {
  std::vector<Word> unwanted;
  std::vector<const Slot*> unfilled;

  // Zero is a fit. Rows that take the instruction's types count as nearer: they are the ones that were meant.
  size_t distance() const {
    size_t sum = unfilled.size() * 2;
    for (const Word& word : unwanted) sum += word.word_class == WordClass::Type ? 4 : 3;
    return sum;
  }
};

Misfit fit(const Row& row, std::span<const Word> words) {
  assert(row.slots.size() <= 32);
  Misfit misfit;
  std::array<bool, 32> filled{};
  std::array<size_t, 4> first_open{};
  for (const Word& word : words) {
    size_t& first = first_open[static_cast<size_t>(word.word_class)];
    size_t at = first;
    while (at < row.slots.size() && (filled[at] || !row.slots[at].accepts(word.text))) ++at;
    if (at == row.slots.size()) {
      misfit.unwanted.push_back(word);
      continue;
    }
    filled[at] = true;
    if (word.word_class != WordClass::Free) first = at + 1;
  }
  for (size_t at = 0; at < row.slots.size(); ++at) {
    const Slot& slot = row.slots[at];
    if (!filled[at] && !slot.optional) misfit.unfilled.push_back(&slot);
    if (slot.tied && filled[at] != filled[at - 1]) misfit.unfilled.push_back(filled[at] ? &slot - 1 : &slot);
  }
  return misfit;
}

// The opcode and its types: "add.s16".
std::string typed_name(const Instruction& instruction) {
  std::string name(instruction.opcode);
  for (const Type type : instruction.types) name.append(".").append(name_of(type));
  return name;
}

// Says what the nearest rows would have taken.
std::string explain(const Instruction& instruction, std::span<const Misfit> misfits) {
  const Misfit& nearest = *std::ranges::min_element(misfits, {}, &Misfit::distance);
  const auto culprit = [](const Misfit& misfit) {
    return misfit.unwanted.empty() ? "" : misfit.unwanted[0].text;
  };
  const auto is_wanted = [&](const Slot* slot) {
    return nearest.unwanted.empty() || classify(slot->words.front()) == nearest.unwanted[0].word_class;
  };
  std::vector<std::string_view> wanted;
  for (const Misfit& misfit : misfits) {
    if (misfit.distance() != nearest.distance() || culprit(misfit) != culprit(nearest)) continue;
    const auto slot = std::ranges::find_if(misfit.unfilled, is_wanted);
    if (slot == misfit.unfilled.end()) continue;
    for (const std::string_view word : (*slot)->words) {
      if (std::ranges::find(wanted, word) == wanted.end()) wanted.push_back(word);
    }
  }
  const std::string choices = list_alternatives(wanted, ".");
  if (nearest.unwanted.empty()) return fmt::format("{} needs {}", excerpt(instruction.spelling), choices);
  const Word& word = nearest.unwanted.front();
  const std::string name =
      word.word_class == WordClass::Type ? std::string(instruction.opcode) : typed_name(instruction);
  if (wanted.empty()) return fmt::format("{} does not take .{} here", excerpt(name), excerpt(word.text));
  return fmt::format("{} takes {}, not .{}", excerpt(name), choices, excerpt(word.text));
}

void sort_into_field(std::string_view word, Instruction& instruction) {
  const std::string_view opcode = instruction.opcode;
  const bool compares = opcode == "set" || opcode == "setp" || opcode.starts_with("vset");
  if (const auto type = type_named(word)) {
    instruction.types.push_back(*type);
  } else if (const auto space = space_named(word); space && instruction.space == Space::Generic) {
    instruction.space = *space;
  } else if (const auto rounding = rounding_named(word); rounding && instruction.rounding == Rounding::None) {
    instruction.rounding = *rounding;
  } else if (const auto comparison = comparison_named(word);
             comparison && compares && instruction.comparison == Comparison::None) {
    instruction.comparison = *comparison;
  } else if ((word == "v2" || word == "v4" || word == "v8") && instruction.vector == 1) {
    instruction.vector = word[1] - '0';
  } else {
    instruction.flags.push_back(word);
  }
}

}  // namespace

Mnemonic decode_mnemonic(std::string_view spelling) {
  Mnemonic mnemonic;
  Instruction& blank = mnemonic.blank;
  blank.spelling = intern(spelling);
  blank.opcode = blank.spelling.substr(0, blank.spelling.find('.'));
  std::vector<Word> words;
  for (const std::string_view word : split(blank.spelling.substr(blank.opcode.size()), '.')) {
    sort_into_field(word, blank);
    words.push_back({word, classify(word)});
  }

  std::vector<Misfit> misfits;
  for (const Row& row : rows_of(blank.opcode)) {
    if (misfits.emplace_back(fit(row, words)).distance() == 0) mnemonic.rows.push_back(&row);
  }
  if (misfits.empty()) {
    blank.problem = fmt::format("{} is not an instruction of PTX 9.0", excerpt(blank.opcode));
  } else if (mnemonic.rows.empty()) {
    blank.problem = explain(blank, misfits);
  }
  return mnemonic;
}

}  // namespace ptxemu::ptx
