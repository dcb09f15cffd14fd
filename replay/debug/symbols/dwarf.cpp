#include "replay/debug/symbols/dwarf.h"

#include <algorithm>
#include <cstring>

#include "report/symbolizer/loader.h"

namespace ptxemu::debug {
namespace {

constexpr uint32_t kDeepestNesting = 256;
constexpr uint64_t kFirstSymbol = uint64_t{1} << 62;
constexpr unsigned kSymbolShift = 32;

// Fills in the references that an assembler would. A variable gets a made-up address, which leads back to its
// name.
class Linker {
 public:
  explicit Linker(const ptx::Module& module) {
    for (const ptx::Section& section : module.sections) {
      values_[section.name] = 0;
      for (const ptx::Section::Mark& mark : section.labels) values_[mark.name] = mark.offset;
    }
    for (const ptx::Function& function : module.functions) {
      for (const ptx::Label& label : function.labels) {
        const bool is_end = label.instruction >= function.body.size();
        if (!function.body.empty())
          values_[label.name] =
              is_end ? function.body.back().line + 1 : function.body[label.instruction].line;
      }
    }
  }

  std::string link(const ptx::Section& section) {
    std::string bytes(section.data.begin(), section.data.end());
    for (const ptx::Section::Reference& reference : section.references) {
      const auto run =
          std::ranges::upper_bound(section.runs, reference.offset, {}, &ptx::Section::Run::offset);
      const uint64_t value = value_of(reference.symbol) -
                             (reference.minus.empty() ? 0 : value_of(reference.minus)) + reference.addend;
      std::memcpy(&bytes[reference.offset], &value, std::prev(run)->item_bytes);
    }
    return bytes;
  }

  void locate(uint64_t address, VariableLocation& location) const {
    const uint64_t index = (address - kFirstSymbol) >> kSymbolShift;
    if (index >= symbols_.size()) return;
    location.symbol = symbols_[index];
    location.offset = static_cast<uint32_t>(address);
  }

 private:
  uint64_t value_of(const std::string& name) {
    if (name.starts_with(".debug_")) return values_[name];
    const auto [known, is_new] = values_.try_emplace(name, kFirstSymbol + (symbols_.size() << kSymbolShift));
    if (is_new) symbols_.push_back(name);
    return known->second;
  }

  std::unordered_map<std::string, uint64_t> values_;
  std::vector<std::string> symbols_;
};

// NVIDIA numbers a register by the letters of its name.
std::string register_named_by(uint64_t number) {
  std::string name;
  for (; number != 0; number >>= 8) name.insert(name.begin(), static_cast<char>(number));
  return name;
}

std::string without_prefix(std::string_view name) {
  const size_t cut = name.find('_', std::min(name.size(), sizeof "DW"));
  return std::string(cut == std::string_view::npos ? name : name.substr(cut + 1));
}

}  // namespace

class Dwarf::Builder final : public DwarfVisitor {
 public:
  Builder(Dwarf& dwarf, const Linker& linker) : dwarf_(dwarf), linker_(linker) {}

  void on_entry(uint32_t depth, uint64_t offset, std::string_view tag) override {
    Die& entry = dwarf_.entries_.emplace_back(Die{without_prefix(tag)});
    dwarf_.by_offset_[offset] = &entry;
    open_.resize(std::min<size_t>({depth, open_.size(), kDeepestNesting}));
    const auto is_function = [](const Die* outer) { return outer->tag == "subprogram"; };
    if (is_function(&entry)) dwarf_.functions_.push_back(&entry);
    if (entry.tag == "variable" && std::ranges::none_of(open_, is_function))
      dwarf_.globals_.push_back(&entry);
    if (!open_.empty()) open_.back()->children.push_back(&entry);
    open_.push_back(&entry);
  }

  void on_text(std::string_view attribute, std::string_view text) override {
    if (attribute == "DW_AT_name") open_.back()->name = text;
    if (attribute.ends_with("linkage_name")) open_.back()->linkage_name = text;
  }
  void on_number(std::string_view attribute, uint64_t number) override {
    open_.back()->numbers[without_prefix(attribute)] = number;
  }
  void on_location(uint64_t low, uint64_t high) override { open_.back()->locations.push_back({low, high}); }

  void on_operation(std::string_view name, uint64_t first, uint64_t second) override {
    VariableLocation& location = open_.back()->locations.back();
    if (name == "DW_OP_addr") {
      linker_.locate(first, location);
    } else if (name == "DW_OP_plus_uconst") {
      location.offset += first;
    } else if (name == "DW_OP_regx" || name == "DW_OP_bregx") {
      location.reg = register_named_by(first);
      location.indirect = name == "DW_OP_bregx";
      if (location.indirect) location.offset = second;
    } else if (name == "DW_OP_stack_value" && location.indirect && location.offset == 0) {
      location.indirect = false;
    } else if (name != "DW_OP_nop" && location.unsupported.empty()) {
      location.unsupported = name;
    }
  }

 private:
  Dwarf& dwarf_;
  const Linker& linker_;
  std::vector<Die*> open_;
};

std::optional<uint64_t> Die::number(std::string_view attribute) const {
  const auto found = numbers.find(attribute);
  return found != numbers.end() ? std::optional(found->second) : std::nullopt;
}

bool Die::covers(uint32_t line) const {
  return number("low_pc").value_or(UINT64_MAX) <= line && line < number("high_pc").value_or(0);
}

Dwarf::Dwarf(const ptx::Module& module) {
  if (std::ranges::count(module.sections, ".debug_info", &ptx::Section::name) == 0) return;
  auto* read = from_plugin<decltype(ptxemu_read_dwarf)>("ptxemu_read_dwarf");
  if (read == nullptr) return;
  Linker linker(module);
  std::deque<std::string> contents;
  std::vector<DwarfSection> sections;
  for (const ptx::Section& section : module.sections)
    sections.push_back({section.name, contents.emplace_back(linker.link(section))});
  Builder builder(*this, linker);
  read(sections.data(), sections.size(), &builder);
}

const Die* Dwarf::follow(const Die& entry, std::string_view attribute) const {
  const auto offset = entry.number(attribute);
  const auto found = offset ? by_offset_.find(*offset) : by_offset_.end();
  return found != by_offset_.end() ? found->second : nullptr;
}

const Die& Dwarf::declaration_of(const Die& entry) const {
  const Die* declaration = &entry;
  for (const std::string_view link : {"abstract_origin", "specification"}) {
    if (const Die* further = follow(*declaration, link)) declaration = further;
  }
  return *declaration;
}

std::vector<const Die*> Dwarf::scopes_at(uint32_t line) const {
  std::vector<const Die*> scopes;
  for (const std::vector<const Die*>* among = &functions_;; among = &scopes.back()->children) {
    const auto inner = std::ranges::find_if(*among, [&](const Die* entry) { return entry->covers(line); });
    if (inner == among->end()) return scopes;
    scopes.push_back(*inner);
  }
}

}  // namespace ptxemu::debug
