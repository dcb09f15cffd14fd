#include "tools/trace/printer.h"

#include <fmt/core.h>

#include "emulator/machine/value_text.h"
#include "support/text.h"

namespace ptxemu::trace {

Printer::Line Printer::line_of(Id stack) const {
  const Frame* frame = trace_.own_frame(stack);
  return frame != nullptr && frame->line != 0 ? Line{&trace_.files[frame->file], frame->line} : Line{};
}

Printer::Line Printer::line_of(const Step& step, const Instruction& instruction, Id stack) const {
  const Line source = line_of(stack);
  if (source.file != nullptr) return source;
  return {&trace_.files[trace_.programs[step.program].module], instruction.line};
}

std::optional<std::string_view> Printer::text_of(const Line& line) {
  if (line.file == nullptr) return std::nullopt;
  const auto [known, is_new] = lines_.try_emplace(line.file);
  if (is_new) known->second = split_lines(line.file->text);
  if (line.number == 0 || line.number > known->second.size()) return std::nullopt;
  return known->second[line.number - 1];
}

const std::string& Printer::kernel_name(const Launch& launch) const {
  return trace_.names[trace_.kernels[launch.kernel].name].text;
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
  if (uint64_t bits = 0; bytes.size() <= sizeof bits && bytes.size() * 8 == ptx::bits_of(parameter.type)) {
    bytes.copy(reinterpret_cast<char*>(&bits), sizeof bits);
    // PTX declares a pointer as an integer.
    const bool is_wide = !ptx::is_float(parameter.type) && bits > UINT32_MAX;
    return value_text(is_wide ? ptx::Type::B64 : parameter.type, bits);
  }
  std::string text = "{";
  for (const uint8_t byte : bytes) text += fmt::format("{:02x}", byte);
  return text + "}";
}

}  // namespace ptxemu::trace
