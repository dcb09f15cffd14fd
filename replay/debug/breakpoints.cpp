#include "replay/debug/breakpoints.h"

#include <algorithm>
#include <set>

#include "support/command_error.h"
#include "support/options.h"
#include "support/text.h"

namespace ptxemu::debug {
namespace {

bool names_file(const std::string& path, const std::string& name) {
  return path == name || path.ends_with("/" + name);
}
bool names_function(const std::string& bare, const std::string& name) {
  return bare == name || bare.ends_with("::" + name);
}

template <class Visit>
void each_activation(const ModuleCode& code, const ptx::Function& function, Visit visit) {
  for (const ptx::Instruction& instruction : function.body) {
    for (const Activation& activation : code.activations(instruction.line)) visit(activation);
  }
}

template <class Visit>
void each_activation(CaptureCode& codes, Visit visit) {
  for (capture::Id id = 0; id < codes.size(); ++id) {
    for (const ptx::Function& function : codes[id].module().functions) {
      each_activation(codes[id], function,
                      [&](const Activation& activation) { visit(function, activation); });
    }
  }
}

Linespec at_line(const std::string& file, uint32_t line, CaptureCode& codes) {
  Linespec linespec{.line = UINT32_MAX};
  std::set<std::string> files;
  each_activation(codes, [&](const ptx::Function&, const Activation& activation) {
    if (!names_file(activation.file, file)) return;
    files.insert(activation.file);
    if (!activation.is_prologue && activation.line >= line && activation.line < linespec.line)
      linespec = {activation.file, activation.line};
  });
  if (files.empty())
    throw CommandError("No captured kernel has code from a file named {}. Was it built with -lineinfo or -G?",
                       file);
  if (files.size() > 1) throw CommandError("{} could be {} or {}.", file, *files.begin(), *files.rbegin());
  if (linespec.file.empty()) throw CommandError("{} has no device code at or after line {}.", file, line);
  return linespec;
}

}  // namespace

Linespec Linespec::parse(const std::string& text, const std::string& default_file, CaptureCode& codes) {
  const size_t colon = text.rfind(':');
  if (uint32_t line = 0; parse_number(text.substr(colon + 1), 1, INT32_MAX, line)) {
    return at_line(colon == std::string::npos ? default_file : text.substr(0, colon), line, codes);
  }
  Linespec linespec;
  const std::string name = bare_name(demangle(text));
  each_activation(codes, [&](const ptx::Function& function, const Activation& activation) {
    if (!names_function(activation.function, name)) return;
    linespec.function = name;
    linespec.is_kernel |= function.is_kernel && activation.function == bare_name(demangle(function.name));
  });
  if (linespec.function.empty()) throw CommandError("No captured kernel has a function named {}.", text);
  return linespec;
}

bool Linespec::covers(const Activation& activation) const {
  if (activation.is_prologue) return false;
  return function.empty() ? activation.line == line && activation.file == file
                          : names_function(activation.function, function);
}

Activation Linespec::first_line(CaptureCode& codes) const {
  Activation first{.line = UINT32_MAX};
  each_activation(codes, [&](const ptx::Function&, const Activation& activation) {
    if (covers(activation) && activation.line != 0 && activation.line < first.line) first = activation;
  });
  return first;
}

bool Linespec::may_be_in(const ModuleCode& code, const std::string& kernel) const {
  const auto& functions = code.module().functions;
  const bool launches_children = code.function("__cudaCDP2LaunchDeviceV2") != nullptr ||
                                 code.function("__cudaCDP2LaunchDevice") != nullptr;
  return std::ranges::any_of(functions, [&](const ptx::Function& each) {
    bool found = false;
    if (each.is_kernel && each.name != kernel && !launches_children) return found;
    each_activation(code, each, [&](const Activation& activation) { found |= covers(activation); });
    return found;
  });
}

std::string Breakpoint::title() const {
  constexpr std::array kNames = {"Breakpoint", "Watchpoint", "Catchpoint"};
  return fmt::format("{} {}", kNames.at(what.index()), number);
}

}  // namespace ptxemu::debug
