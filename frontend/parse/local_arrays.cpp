// Every run of a -G build needs these few facts, and must not depend on LLVM, which reads the rest for the
// debugger. The numbers are those of the DWARF standard, "Data Representation".
#include "frontend/parse/local_arrays.h"

#include <algorithm>
#include <map>
#include <span>
#include <unordered_map>

namespace ptxemu::ptx {
namespace {

enum DwarfTag : uint8_t { kArrayType = 0x01, kPointerType = 0x0f, kSubrangeType = 0x21 };
enum DwarfAttribute : uint8_t {
  kLocation = 0x02,
  kName = 0x03,
  kByteSize = 0x0b,
  kUpperBound = 0x2f,
  kAbstractOrigin = 0x31,
  kCount = 0x37,
  kType = 0x49,
};
constexpr uint8_t kAddressOperation = 0x03;
constexpr uint8_t kPlusOperation = 0x23;
constexpr unsigned kDeepestType = 16;

// Past the end it gives zeros.
class DwarfCursor {
 public:
  explicit DwarfCursor(const Section& section, uint64_t start = 0) : at(start), data_(section.data) {}

  bool at_end() const { return at >= data_.size(); }
  void skip(uint64_t bytes) { at += std::min<uint64_t>(bytes, data_.size()); }
  uint64_t fixed(unsigned bytes) {
    uint64_t value = 0;
    for (unsigned i = 0; i < bytes; ++i) value |= uint64_t{at_end() ? uint8_t{0} : data_[at++]} << 8 * i;
    return value;
  }
  uint64_t leb() {
    uint64_t value = 0;
    for (uint64_t shift = 0, byte = 0x80; byte >= 0x80; shift += 7)
      value |= ((byte = fixed(1)) & 0x7f) << shift % 64;
    return value;
  }

  // An attribute's number, or where its string or block starts. Nothing for a form that nvcc does not use.
  std::optional<uint64_t> value(uint64_t form) {
    const auto block = [&](uint64_t bytes) {
      return std::exchange(at, at + std::min<uint64_t>(bytes, data_.size()));
    };
    switch (form) {
      case 0x0b:
      case 0x0c: return fixed(1);
      case 0x05: return fixed(2);
      case 0x06:
      case 0x0e:
      case 0x13:
      case 0x17: return fixed(4);
      case 0x01:
      case 0x07:
      case 0x10: return fixed(8);
      case 0x0d:
      case 0x0f: return leb();
      case 0x0a: return block(fixed(1));
      case 0x03: return block(fixed(2));
      case 0x09:
      case 0x18: return block(leb());
      case 0x08: return block(text_at(at).size() + 1);
      case 0x19: return 1;
      default: return std::nullopt;
    }
  }
  std::string_view text_at(uint64_t offset) const {
    const auto rest = data_.subspan(std::min<uint64_t>(offset, data_.size()));
    return {reinterpret_cast<const char*>(rest.data()),
            static_cast<size_t>(std::ranges::find(rest, 0) - rest.begin())};
  }

  uint64_t at;

 private:
  std::span<const uint8_t> data_;
};

class LocalArrayFinder {
 public:
  LocalArrayFinder(const Section& abbreviations, const Section& info) : info_(info) {
    for (DwarfCursor in(abbreviations); !in.at_end();) {
      const uint64_t code = in.leb();
      if (code == 0) break;
      Abbreviation& made = abbreviations_[code] = {in.leb()};
      in.skip(1);
      for (uint64_t name = in.leb(), form = in.leb(); name != 0; name = in.leb(), form = in.leb())
        made.attributes.emplace_back(name, form);
    }
  }

  // Only the first unit, which is all that nvcc writes.
  bool read_entries() {
    constexpr unsigned kHeaderBytes = 11;
    DwarfCursor in(info_);
    const uint64_t end = in.fixed(4) + 4;
    Entry* array = nullptr;
    for (in.at = kHeaderBytes; in.at < end && !in.at_end();) {
      const uint64_t start = in.at;
      const uint64_t code = in.leb();
      if (code == 0) continue;
      const auto abbreviation = abbreviations_.find(code);
      if (abbreviation == abbreviations_.end()) return false;
      Entry entry{abbreviation->second.tag};
      for (const auto& [attribute, form] : abbreviation->second.attributes) {
        const std::optional<uint64_t> value = in.value(form);
        if (!value) return false;
        if (attribute == kName && form == 0x08) entry.name = *value;
        if (attribute == kType || attribute == kAbstractOrigin) entry.type = *value;
        if (attribute == kByteSize) entry.bytes = *value;
        if (attribute == kCount || attribute == kUpperBound)
          entry.count = *value + (attribute == kUpperBound ? 1 : 0);
        if (attribute == kLocation && form == 0x0a) located_.emplace_back(start, *value);
      }
      if (entry.tag == kSubrangeType && array != nullptr)
        array->count = array->count.value_or(1) * entry.count.value_or(0);
      Entry& kept = entries_[start] = entry;
      if (entry.tag == kArrayType) array = &kept;
    }
    return true;
  }

  // A variable on the stack is at a symbol plus an offset.
  void add_arrays(const std::unordered_map<std::string_view, Variable*>& locals) const {
    for (const auto& [entry, location] : located_) {
      DwarfCursor in(info_, location);
      if (in.fixed(1) != kAddressOperation) continue;
      const auto reference =
          std::ranges::lower_bound(info_.references, in.at, {}, &Section::Reference::offset);
      if (reference == info_.references.end() || reference->offset != in.at) continue;
      const auto whole = locals.find(reference->symbol);
      in.skip(sizeof(uint64_t));
      if (whole == locals.end() || in.fixed(1) != kPlusOperation) continue;
      Variable array = array_at(entry);
      const uint64_t offset = array.offset.emplace(in.leb());
      if (array.bytes != 0 && offset < whole->second->bytes && array.bytes <= whole->second->bytes - offset)
        whole->second->arrays.push_back(std::move(array));
    }
  }

 private:
  struct Abbreviation {
    uint64_t tag = 0;
    std::vector<std::pair<uint64_t, uint64_t>> attributes;  // with their forms
  };
  struct Entry {
    uint64_t tag = 0;
    uint64_t name = 0;  // where it is
    uint64_t type = 0;  // or the entry that this is an inlined copy of
    uint64_t bytes = 0;
    std::optional<uint64_t> count;
  };

  // It has no bytes unless the variable is an array of a known size.
  Variable array_at(uint64_t offset) const {
    Variable array{.space = Space::Local};
    uint64_t elements = 1;
    for (unsigned depth = 0; depth < kDeepestType && entries_.contains(offset); ++depth) {
      const Entry& entry = entries_.at(offset);
      if (array.name.empty() && entry.name != 0) array.name = DwarfCursor(info_).text_at(entry.name);
      if (entry.tag == kArrayType) {
        elements *= array.dimensions.emplace_back(entry.count.value_or(0));
      } else if (entry.bytes != 0 || entry.tag == kPointerType) {
        array.bytes =
            array.dimensions.empty() ? 0 : elements * (entry.bytes != 0 ? entry.bytes : sizeof(uint64_t));
        break;
      }
      offset = entry.type;
    }
    return array;
  }

  const Section& info_;
  std::map<uint64_t, Abbreviation> abbreviations_;
  std::unordered_map<uint64_t, Entry> entries_;         // by offset
  std::vector<std::pair<uint64_t, uint64_t>> located_;  // an entry, and where its location starts
};

}  // namespace

void find_local_arrays(Module& module) {
  const auto abbreviations = std::ranges::find(module.sections, ".debug_abbrev", &Section::name);
  const auto info = std::ranges::find(module.sections, ".debug_info", &Section::name);
  if (abbreviations == module.sections.end() || info == module.sections.end()) return;
  std::unordered_map<std::string_view, Variable*> locals;
  for (Function& function : module.functions) {
    for (Variable& variable : function.variables) {
      if (variable.space == Space::Local) locals[variable.name] = &variable;
    }
  }
  if (locals.empty()) return;
  if (LocalArrayFinder finder(*abbreviations, *info); finder.read_entries()) finder.add_arrays(locals);
}

}  // namespace ptxemu::ptx
