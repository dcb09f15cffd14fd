// NVIDIA does not document the records in .nv.info. These agree with `ptxas -v` and with an H100's answers.
#include "frontend/resources.h"

#include "support/elf_file.h"

namespace ptxemu::cubin {
namespace {

constexpr std::string_view kInfoSection = ".nv.info";  // and one for each function, with its name appended
constexpr uint8_t kEntryFlag = 0x10;                   // in a symbol's st_other
constexpr uint32_t kUnknown = UINT32_MAX;

enum class Attribute : uint8_t { FrameBytes = 0x11, StackBytes = 0x12, Registers = 0x2F, Barriers = 0x4C };

// Past the end it gives zeros.
class Cursor {
 public:
  explicit Cursor(std::string_view bytes) : rest_(bytes) {}

  size_t left() const { return rest_.size(); }
  std::string_view take(uint64_t count) {
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(taken.size());
    return taken;
  }
  template <class T>
  T take() {
    T value{};
    if (const std::string_view bytes = take(sizeof value); bytes.size() == sizeof value)
      std::memcpy(&value, bytes.data(), sizeof value);
    return value;
  }
  uint64_t take_leb128() {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
      const auto byte = take<uint8_t>();
      value |= uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) break;
    }
    return value;
  }

 private:
  std::string_view rest_;
};

// A record has a number of 16 bits, which in the sized format counts the bytes that follow.
template <class Visit>
void for_each_record(std::string_view section, Visit visit) {
  constexpr uint8_t kSized = 4;
  for (Cursor rest(section); rest.left() != 0;) {
    const auto format = rest.take<uint8_t>();
    const auto attribute = rest.take<Attribute>();
    const auto number = rest.take<uint16_t>();
    visit(attribute, number, Cursor(rest.take(format == kSized ? number : 0)));
  }
}

// DWARF 3, "Call Frame Instructions". The first rule for the frame's address is that of the prologue.
uint32_t frame_bytes_in(Cursor rules) {
  enum : uint8_t { AdvanceLoc4 = 4, OffsetExtended = 5, Register = 9, DefCfa = 12 };
  while (true) {
    const auto rule = rules.take<uint8_t>();
    if (rule == AdvanceLoc4) {
      rules.take<uint32_t>();
      continue;
    }
    if (rule != OffsetExtended && rule != Register && rule != DefCfa) return 0;
    rules.take_leb128();
    const uint64_t offset = rules.take_leb128();
    if (rule == DefCfa) return static_cast<uint32_t>(offset);
  }
}

class Reader {
 public:
  explicit Reader(const ElfFile& tables)
      : tables_(tables),
        symbols_(array_in<Elf64_Sym>(tables.contents(".symtab"))),
        strings_(tables.contents(".strtab")) {}

  Resources read() {
    found_.is_linked = tables_.header.e_type == ET_EXEC;
    for_each_record(tables_.contents(kInfoSection), [&](Attribute attribute, uint16_t, Cursor data) {
      const auto symbol = data.take<uint32_t>();
      if (symbol < symbols_.size()) add(symbols_[symbol], attribute, data.take<uint32_t>());
    });
    std::erase_if(found_.kernels, [](const auto& kernel) { return kernel.second.registers == 0; });
    for (const Elf64_Shdr& section : tables_.sections) add_barriers(section);
    add_unwinding_frames();
    return std::move(found_);
  }

 private:
  std::string name_of(const Elf64_Sym& symbol) const {
    return std::string(string_at(strings_, symbol.st_name));
  }
  bool is_copy(const Elf64_Sym& symbol) const { return string_at(strings_, symbol.st_name).starts_with('$'); }

  // The least, so that no stack that fits is said to overflow: private functions of several files can share a
  // name.
  void add_frame(const Elf64_Sym& symbol, uint32_t bytes) {
    uint32_t& least = found_.frames.try_emplace(name_of(symbol), bytes).first->second;
    least = std::min(least, bytes);
  }

  void add(const Elf64_Sym& symbol, Attribute attribute, uint32_t value) {
    if (attribute == Attribute::FrameBytes && !is_copy(symbol)) add_frame(symbol, value);
    if (found_.is_linked && (symbol.st_other & kEntryFlag) == 0) return;
    KernelResources& kernel = found_.kernels[name_of(symbol)];
    if (attribute == Attribute::Registers) kernel.registers = value;
    if (attribute == Attribute::StackBytes && value != kUnknown) kernel.local_bytes = value;
    if ((attribute == Attribute::StackBytes || attribute == Attribute::FrameBytes) && value != kUnknown)
      kernel.stack_bytes = std::max(kernel.stack_bytes, value);
  }

  void add_barriers(const Elf64_Shdr& section) {
    const std::string_view name = tables_.name_of(section);
    if (!name.starts_with(kInfoSection) || name == kInfoSection) return;
    const auto kernel = found_.kernels.find(name.substr(kInfoSection.size() + 1));
    if (kernel == found_.kernels.end()) return;
    for_each_record(tables_.contents(section), [&](Attribute attribute, uint16_t number, const Cursor&) {
      if (attribute == Attribute::Barriers) kernel->second.barriers = number & 0xFF;
    });
  }

  // The tables for unwinding say how far a call really moves the stack, where the records add room to align
  // it. And without -rdc or -G each kernel has copies of its functions, named $kernel$function, whose records
  // give the kernel's whole stack.
  void add_unwinding_frames() {
    using Place = std::pair<uint32_t, uint64_t>;  // a section, and an offset in it
    std::map<Place, const Elf64_Sym*> functions;
    for (const Elf64_Sym& symbol : symbols_) {
      if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC) functions[{symbol.st_shndx, symbol.st_value}] = &symbol;
    }
    const std::string_view frames = tables_.contents(".debug_frame");
    std::map<uint64_t, Place> starts;  // by where `frames` mentions them
    std::vector<Elf64_Rela> relocations = array_in<Elf64_Rela>(tables_.contents(".rela.debug_frame"));
    for (const Elf64_Rel& it : array_in<Elf64_Rel>(tables_.contents(".rel.debug_frame")))
      relocations.push_back({it.r_offset, it.r_info,
                             Cursor(frames.substr(std::min(it.r_offset, frames.size()))).take<int64_t>()});
    for (const Elf64_Rela& it : relocations) {
      if (ELF64_R_SYM(it.r_info) >= symbols_.size()) continue;
      const Elf64_Sym& base = symbols_[ELF64_R_SYM(it.r_info)];
      starts[it.r_offset] = {base.st_shndx, base.st_value + it.r_addend};
    }

    // ptxas writes the 64-bit format: an escape, a length, and then the entry.
    for (Cursor rest(frames); rest.take<uint32_t>() == UINT32_MAX;) {
      const auto bytes = rest.take<uint64_t>();
      const auto start = starts.find(frames.size() - rest.left() + sizeof(uint64_t));
      Cursor entry(rest.take(bytes));
      const auto function = start != starts.end() ? functions.find(start->second) : functions.end();
      if (function == functions.end()) continue;
      entry.take(3 * sizeof(uint64_t));  // its common part, its start and its length
      const uint32_t frame = frame_bytes_in(entry);
      if (frame != 0) add_frame(*function->second, frame);
    }
  }

  const ElfFile& tables_;
  const std::vector<Elf64_Sym> symbols_;
  const std::string_view strings_;
  Resources found_;
};

}  // namespace

uint32_t Resources::frame_bytes(const std::string& kernel, const std::string& function) const {
  auto found = frames.find("$" + kernel + "$" + function);
  if (found == frames.end()) found = frames.find(function);
  return found != frames.end() ? found->second : 0;
}

Resources resources_in(std::string_view file) {
  const std::optional<ElfFile> tables = ElfFile::read(file);
  return tables ? Reader(*tables).read() : Resources{};
}

}  // namespace ptxemu::cubin
