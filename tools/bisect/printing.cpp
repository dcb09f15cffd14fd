#include "tools/bisect/printing.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "emulator/common/value_text.h"
#include "emulator/lower/decode.h"
#include "frontend/printer.h"
#include "report/json.h"
#include "report/places.h"
#include "support/text.h"

namespace ptxemu::bisect {
namespace {

constexpr std::pair<Opcode, std::string_view> kExactForms[] = {
    {Opcode::Div, "divide with __fdiv_rn, or with / under -prec-div=true, not with __fdividef"},
    {Opcode::Rcp, "use __frcp_rn, or compile with -prec-div=true"},
    {Opcode::Sqrt, "use __fsqrt_rn, or compile with -prec-sqrt=true"},
    {Opcode::Rsqrt, "use __frsqrt_rn for rsqrtf"},
    {Opcode::Ex2,
     "use expf for __expf and powf for __powf, without --use_fast_math; if you do already, use exp or pow"},
    {Opcode::Lg2, "use logf for __logf and powf for __powf, without --use_fast_math"},
    {Opcode::Sin, "use sinf for __sinf, without --use_fast_math"},
    {Opcode::Cos, "use cosf for __cosf, without --use_fast_math"},
    {Opcode::Tanh, "use tanhf for __tanhf, without --use_fast_math"},
};

// "__fmul_rn"
std::string intrinsic(ptx::Type type, std::string_view operation, std::string_view rounding) {
  const bool is_packed = ptx::element_of(type) != type;
  const std::string_view prefix = type == ptx::Type::F64 ? "d" : type == ptx::Type::F32 ? "f" : "h";
  if (operation == "fma") return fmt::format("__fma{}_{}", type == ptx::Type::F32 ? "f" : "", rounding);
  return fmt::format("__{}{}{}_{}", prefix, operation, is_packed ? "2" : "", rounding);
}

std::string fix_for(const Candidate& blamed) {
  const OpForm form = decode(*blamed.instruction);
  switch (blamed.change) {
    case Change::NoFtz:
      return "compile with -ftz=false, after any --use_fast_math, or scale the operands so that they stay "
             "normal";
    case Change::Exact:
      return std::string(
          std::ranges::find(kExactForms, form.opcode, &std::pair<Opcode, std::string_view>::first)->second);
    case Change::Unfuse:
      // If only the product that is fused now were rounded, another of the same sum would take its place.
      return fmt::format(
          "write this sum with {} or {}, or every product in it with {}, or compile with -fmad=false",
          intrinsic(form.type, "add", "rn"), intrinsic(form.type, "sub", "rn"),
          intrinsic(form.type, "mul", "rn"));
    case Change::Pow:
      return "for a small whole power, multiply the base by itself; or use pow of doubles; or use powf for "
             "__powf, without "
             "--use_fast_math";
    default: break;
  }
  const std::string_view rounding = blamed.change == Change::Rm   ? "rd"
                                    : blamed.change == Change::Rp ? "ru"
                                                                  : name_of(blamed.change);
  if (form.is(Opcode::Cvt)) return fmt::format("convert with the intrinsic whose name ends in _{}", rounding);
  return "use " + intrinsic(form.type, blamed.instruction->name(), rounding);
}

std::string reason_for(const Candidate& blamed) {
  const OpForm form = decode(*blamed.instruction);
  switch (blamed.change) {
    case Change::NoFtz: return ".ftz flushes subnormals to zero";
    case Change::Exact: return form.has(Flag::Full) ? ".full is not exact" : ".approx is not exact";
    case Change::Pow:
      return "a fast powf is exp2(y * log2(x)), which is NaN for a negative x, and for 0 to the power 0";
    case Change::Unfuse:
      return blamed.product_line ? "ptxas fuses it with its product into an fma, which rounds once"
                                 : "the fma does not round its product";
    default: return fmt::format("it does not round as .{} would", name_of(blamed.change));
  }
}

// The function's name, and the user's line.
std::pair<std::string, std::optional<SourceFrame>> where(const Candidate& blamed) {
  const auto frame = user_frame(*blamed.module, *blamed.function, *blamed.instruction);
  return {bare_name(demangle(frame && !frame->function.empty() ? frame->function : blamed.function->name)),
          frame};
}

std::string override_for(const Candidate& blamed) {
  return fmt::format("ptx:{}={}", blamed.instruction->line, name_of(blamed.change));
}
std::string instruction_text(const Candidate& blamed) {
  return ptx::print_instruction(*blamed.module, *blamed.function, *blamed.instruction);
}

std::string text_of(const Execution& execution) {
  std::vector<std::string> operands;
  for (const OperandValue& operand : execution.operands) operands.push_back(operand.text);
  return fmt::format("{} ({:#x}), from {}", execution.result.text, execution.result.bits,
                     fmt::join(operands, ", "));
}

Json json_of(const Execution& execution) {
  return {{"result", json_of(execution.result)}, {"operands", json_of(execution.operands)}};
}

}  // namespace

std::string to_text(const Bisection& answer, const std::string& goal, const std::string& capture,
                    SourceLines sources) {
  std::string text;
  const auto say = [&](const std::string& line) { text += printable(line) + "\n"; };
  if (answer.shortfall.empty()) {
    say(fmt::format("The capture reaches '{}' as it is, so there is nothing to bisect.", goal));
    return text;
  }
  say("As captured: " + answer.shortfall);
  const std::string effort =
      fmt::format("{}, {}", count_of(answer.candidates, "possible change"), count_of(answer.runs, "run"));
  if (answer.blamed.empty()) {
    say(fmt::format("No modifier is to blame: nothing that was tried reaches '{}' ({}).", goal, effort));
    return text;
  }
  say(fmt::format("'{}' is reached with {} ({}).", goal, count_of(answer.blamed.size(), "change"), effort));

  std::string last_heading;
  std::vector<std::string> fixes;
  std::string command = "ptxemu replay " + capture;
  for (const auto& [blamed, evidence] : answer.blamed) {
    const auto [function, frame] = where(blamed);
    const std::string heading =
        fmt::format("{}:{}: in {}", frame ? display_path(frame->file) : blamed.module->name,
                    frame ? frame->line : blamed.instruction->line, function);
    if (std::exchange(last_heading, heading) != heading) {
      say("");
      say(heading);
      if (const auto line = frame ? sources.line(frame->file, frame->line) : std::nullopt)
        say(fmt::format("    {}", unindented(*line)));
    }
    say(fmt::format("  {}: {}", instruction_text(blamed), reason_for(blamed)));
    if (evidence) {
      const auto& [kernel, launch, block, thread, child] = evidence->thread;
      say(fmt::format("    {}, block {}, thread {}", launch_text(launch, child), block, thread));
      say("    before: " + text_of(evidence->before));
      say("    after:  " + text_of(evidence->after));
    }
    if (std::ranges::count(fixes, fix_for(blamed)) == 0) fixes.push_back(fix_for(blamed));
    command += " --override " + override_for(blamed);
  }
  say("");
  for (const std::string& fix : fixes) say("Fix: " + fix);
  say("Try: " + command);
  return text;
}

std::string to_json(const Bisection& answer, const std::string& goal, SourceLines sources) {
  Json json = {{"version", 1},
               {"goal", goal},
               {"result", answer.shortfall.empty() ? "already-reached"
                          : answer.blamed.empty()  ? "no-modifier"
                                                   : "blamed"},
               {"shortfall", answer.shortfall},
               {"candidates", answer.candidates},
               {"runs", answer.runs},
               {"changes", Json::array()}};
  for (const auto& [blamed, evidence] : answer.blamed) {
    const auto [function, frame] = where(blamed);
    Json location = frame ? Json{{"file", frame->file}, {"line", frame->line}} : Json::object();
    location["function"] = function;
    if (const auto line = frame ? sources.line(frame->file, frame->line) : std::nullopt)
      location["text"] = *line;
    location["ptx"] =
        json_of(PtxPlace{blamed.module->name, blamed.instruction->line, instruction_text(blamed)});
    Json entry = {{"change", name_of(blamed.change)},
                  {"location", std::move(location)},
                  {"message", reason_for(blamed)},
                  {"fix", fix_for(blamed)},
                  {"override", override_for(blamed)}};
    if (evidence) {
      const auto& [kernel, launch, block, thread, child] = evidence->thread;
      entry.update({{"launch", launch},
                    {"block", json_of(block)},
                    {"thread", json_of(thread)},
                    {"before", json_of(evidence->before)},
                    {"after", json_of(evidence->after)}});
      if (child != 0) entry["child"] = child;
    }
    json["changes"].push_back(std::move(entry));
  }
  return pretty(json);
}

}  // namespace ptxemu::bisect
