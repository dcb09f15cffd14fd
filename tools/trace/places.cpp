#include "tools/trace/places.h"

#include "report/places.h"
#include "support/bytes.h"

namespace ptxemu::trace {

Line Places::line_of(Id stack) const {
  const Frame* frame = definitions_.own_frame(stack);
  return frame != nullptr && frame->line != 0 ? Line{&definitions_.files[frame->file], frame->line} : Line{};
}

Line Places::line_of(Id program, const Instruction& instruction, Id stack) const {
  const Line source = line_of(stack);
  if (source.file != nullptr) return source;
  return {&definitions_.files[definitions_.programs[program].module], instruction.line};
}

std::optional<std::string_view> Places::text_of(const Line& line) {
  if (line.file == nullptr) return std::nullopt;
  const auto [known, is_new] = lines_.try_emplace(line.file);
  if (is_new) known->second = split_lines(line.file->text);
  if (line.number == 0 || line.number > known->second.size()) return std::nullopt;
  return known->second[line.number - 1];
}

std::string Places::name_of(const Line& line) {
  const auto [path, is_new] = paths_.try_emplace(line.file);
  if (is_new) path->second = display_path(line.file->path);
  return fmt::format("{}:{}", path->second, line.number);
}

std::string Places::excerpt(const Line& line) {
  constexpr size_t kMostExcerpt = 240;
  return shortened(unindented(text_of(line).value_or("")), kMostExcerpt);
}

std::string Places::fusion_note(Id program, const Op& op, Id stack) {
  if (!op.fused_with) return "";
  const Line product = line_of(program, *op.fused_with, op.fused_with->stack);
  const bool same_file = product.file == line_of(program, op.instruction, stack).file;
  return fmt::format("  [fused with {}]",
                     same_file ? fmt::format("line {}", product.number) : name_of(product));
}

std::string Places::title_of(Id kernel) const {
  constexpr size_t kMostTitle = 80;  // some names are too long to demangle
  return shortened(bare_name(demangle(definitions_.names[definitions_.kernels[kernel].name].text)),
                   kMostTitle);
}

std::string Places::title_of(uint64_t launch, uint64_t child, Id kernel) const {
  if (child == 0) return fmt::format("launch {} of {}", launch, title_of(kernel));
  return fmt::format("{} ({})", launch_text(launch, child), title_of(kernel));
}

std::string shortened(std::string_view text, size_t most) {
  return fmt::format("{}{}", text.substr(0, most), text.size() > most ? "..." : "");
}

// An integer this far from zero is an address, as a rule.
std::string to_string(const Datum& value) {
  const bool is_wide = !ptx::is_float(value.type) && value.bits + UINT32_MAX > 2 * uint64_t{UINT32_MAX};
  return value_text(is_wide ? ptx::Type::B64 : value.type, value.bits);
}

std::string name_of(const Operand& operand) {
  if (!operand.name.empty()) return operand.name;
  switch (operand.home) {
    case Home::Register: return fmt::format("temporary {}", operand.number);
    case Home::Constant: return "constant";
    case Home::Argument: return "argument";
    default: return "special register";
  }
}

std::string argument_text(const Launch& launch, const Variable& parameter) {
  const std::string_view all = launch.arguments;
  const std::string_view bytes = all.substr(std::min<size_t>(parameter.address, all.size()), parameter.bytes);
  if (bytes.size() <= sizeof(uint64_t) && bytes.size() * 8 == ptx::bits_of(parameter.type)) {
    const uint64_t bits = bits_at(bytes, 0);
    // PTX declares a pointer as an integer.
    const bool is_wide = !ptx::is_float(parameter.type) && bits > UINT32_MAX;
    return value_text(is_wide ? ptx::Type::B64 : parameter.type, bits);
  }
  std::string text = "{";
  for (const uint8_t byte : bytes) text += fmt::format("{:02x}", byte);
  return text + "}";
}

}  // namespace ptxemu::trace
