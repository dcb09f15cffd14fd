#include "frontend/print/declarations.h"

#include <fmt/core.h>

#include "support/bytes.h"

namespace ptxemu::ptx {
namespace {

uint64_t read_item(const std::vector<uint8_t>& data, uint64_t offset, size_t bytes) {
  return bits_at(as_text(std::as_bytes(std::span(data))), offset, bytes);
}

class InitializerPrinter {
 public:
  InitializerPrinter(std::string& out, const Variable& variable, InstructionPrinter& printer)
      : out_(out),
        variable_(variable),
        printer_(printer),
        extents_(variable.dimensions),
        relocation_(variable.relocations.begin()) {
    if (variable.vector > 1) extents_.push_back(variable.vector);
  }

  // Prints the part of the variable at `offset`, which is `bytes` long.
  void print(size_t level, uint64_t offset, uint64_t bytes) {
    if (level == extents_.size()) return print_item(offset, bytes);
    const uint64_t stride = bytes / extents_[level];
    const bool is_vector = level == variable_.dimensions.size();  // ptxas wants those complete
    out_ += '{';
    for (uint64_t at = offset; at < offset + bytes && (is_vector || at < variable_.initializer.size());
         at += stride) {
      if (at != offset) out_ += ", ";
      print(level + 1, at, stride);
    }
    out_ += '}';
  }

 private:
  void print_item(uint64_t offset, uint64_t bytes) {
    if (relocation_ != variable_.relocations.end() && relocation_->offset == offset) {
      return print_address(*relocation_++);
    }
    const uint64_t value = read_item(variable_.initializer, offset, bytes);
    if (variable_.type == Type::F32 || variable_.type == Type::F64) {
      printer_.print({.kind = bytes == 4 ? Operand::Kind::Float32 : Operand::Kind::Float64, .value = value});
    } else {
      out_ += std::to_string(value);
    }
  }

  void print_address(const Relocation& relocation) {
    const bool masked = relocation.bytes == 1;
    if (masked) out_ += fmt::format("0x{:X}(", uint64_t{0xFF} << (8 * relocation.first_byte));
    const std::string& name = printer_.name_of(relocation.target);
    out_ += relocation.generic ? "generic(" + name + ")" : name;
    printer_.print_offset(relocation.target.value);
    if (masked) out_ += ')';
  }

  std::string& out_;
  const Variable& variable_;
  InstructionPrinter& printer_;
  std::vector<uint64_t> extents_;
  std::vector<Relocation>::const_iterator relocation_;
};

}  // namespace

std::string_view linkage_prefix(Linkage linkage) {
  constexpr std::string_view kPrefixes[] = {"", ".visible ", ".extern ", ".weak ", ".common "};
  return kPrefixes[static_cast<size_t>(linkage)];
}

std::string quote(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : text) {
    if (c >= ' ' && c <= '~' && c != '"' && c != '\\') {
      quoted += c;
    } else {
      quoted += fmt::format("\\{:03o}", static_cast<uint8_t>(c));
    }
  }
  return quoted + '"';
}

void print_declaration(std::string& out, const Variable& variable, std::string_view name) {
  out.append(".").append(name_of(variable.space));
  if (variable.managed) out += " .attribute(.managed)";
  if (const auto& id = variable.unified)
    out += fmt::format(" .attribute(.unified({}, {}))", (*id)[0], (*id)[1]);
  const bool natural = variable.alignment == (bits_of(variable.type) + 7) / 8 * variable.vector;
  if (!natural || !variable.dimensions.empty()) out += fmt::format(" .align {}", variable.alignment);
  if (variable.vector > 1) out += fmt::format(" .v{}", variable.vector);
  out.append(" .").append(name_of(variable.type));
  if (const auto& pointee = variable.pointee) {
    out += " .ptr";
    if (pointee->space != Space::Generic) out.append(" .").append(name_of(pointee->space));
    if (pointee->alignment != 0) out += fmt::format(" .align {}", pointee->alignment);
  }
  out.append(" ").append(name);
  for (const uint64_t extent : variable.dimensions) out += extent == 0 ? "[]" : fmt::format("[{}]", extent);
}

void print_initializer(std::string& out, const Variable& variable, InstructionPrinter& printer) {
  if (!variable.properties.empty()) {
    std::string_view separator = " = {";
    for (const auto& [key, value] : variable.properties) {
      out += fmt::format("{}{} = {}", separator, key, value);
      separator = ", ";
    }
    out += '}';
  } else if (!variable.initializer.empty()) {
    out += " = ";
    InitializerPrinter(out, variable, printer).print(0, 0, variable.bytes);
  }
}

void print_section(std::string& out, const Section& section) {
  out += fmt::format("\n.section {}\n{{\n", section.name);
  auto label = section.labels.begin();
  auto run = section.runs.begin();
  auto reference = section.references.begin();
  uint8_t bytes = 1;
  for (uint64_t offset = 0;; offset += bytes) {
    for (; label != section.labels.end() && label->offset <= offset; ++label) out += label->name + ":\n";
    if (offset >= section.data.size()) break;
    for (; run != section.runs.end() && run->offset <= offset; ++run) bytes = run->item_bytes;
    out += fmt::format(".b{} ", bytes * 8);
    if (reference != section.references.end() && reference->offset == offset) {
      out += reference->symbol;
      if (!reference->minus.empty()) out += '-' + reference->minus;
      if (reference->addend != 0) out += fmt::format("+{}", reference->addend);
      ++reference;
    } else {
      out += std::to_string(read_item(section.data, offset, bytes));
    }
    out += '\n';
  }
  out += "}\n";
}

uint32_t& LocationPrinter::latest_at(uint32_t index) {
  const Location& location = module_.locations[index];
  return latest_[{location.file, location.line, location.column}];
}

void LocationPrinter::print(std::string& out, uint32_t index) {
  if (const Location& location = module_.locations[index];
      location.inlined_at != 0 && location.function_label.empty()) {
    // With no function to name, only LLVM's comment can tell of the calls.
    out += fmt::format("\t.loc {} {} {} //", location.file, location.line, location.column);
    std::string closing;
    for (index = location.inlined_at; index != 0; index = module_.locations[index].inlined_at) {
      const Location& call = module_.locations[index];
      std::string file = module_.files.contains(call.file) ? module_.files.at(call.file) : "";
      std::erase(file, '\n');
      out += fmt::format(" @[ {}:{}:{}", file, call.line, call.column);
      closing += " ]";
    }
    out += closing + '\n';
    return;
  }
  std::vector<uint32_t> chain{index};
  for (uint32_t call = module_.locations[index].inlined_at; call != 0 && latest_at(call) != call;
       call = module_.locations[call].inlined_at) {
    chain.push_back(call);
  }
  for (; !chain.empty(); chain.pop_back()) {
    const Location& location = module_.locations[chain.back()];
    latest_at(chain.back()) = chain.back();
    out += fmt::format("\t.loc {} {} {}", location.file, location.line, location.column);
    if (location.inlined_at != 0) {
      const Location& call = module_.locations[location.inlined_at];
      out += ", function_name " + location.function_label;
      if (location.function_offset != 0) out += fmt::format("+{}", location.function_offset);
      out += fmt::format(", inlined_at {} {} {}", call.file, call.line, call.column);
    }
    out += '\n';
  }
}

}  // namespace ptxemu::ptx
