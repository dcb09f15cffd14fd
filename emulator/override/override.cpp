#include "emulator/override/override.h"

#include <fmt/core.h>

#include <algorithm>
#include <sstream>

#include "frontend/source_map.h"

namespace ptxemu {

Problem Overrides::add(const std::string& text) {
  const size_t equals = text.rfind('=');
  if (equals == std::string::npos)
    return fmt::format("expected PLACE=CHANGES, such as kernel.cu:12=no-ftz, not '{}'", text);
  const auto rule = std::make_shared<Rule>();
  rule->text = text;

  std::istringstream names(text.substr(equals + 1) + ",");
  for (std::string name; std::getline(names, name, ',');) {
    const auto change = change_named(name);
    if (!change)
      return fmt::format("expected some of no-ftz, exact, unfuse, pow, rn, rz, rm and rp, not '{}'", name);
    rule->changes.add(*change);
  }

  const std::string place = text.substr(0, equals);
  const size_t colon = place.rfind(':');
  if (colon != std::string::npos) rule->file = place.substr(0, colon);
  rule->counts_ptx_lines = rule->file == "ptx" || place == "all";
  if (place != "all" && !trace::parse(place.substr(colon + 1), rule->lines)) {
    return fmt::format("expected [FILE:]N[-M], ptx:N[-M] or all, not '{}'", place);
  }
  rules_.push_back(rule);
  return {};
}

bool Overrides::Rule::covers(const ptx::Module& module, const ptx::Function& function,
                             const ptx::Instruction& instruction) const {
  if (counts_ptx_lines) return lines.has(instruction.line);
  return std::ranges::any_of(source_stack(module, function, instruction), [&](const SourceFrame& frame) {
    if (!lines.has(frame.line)) return false;
    return file.empty() ? !is_library_file(frame.file)
                        : frame.file == file || frame.file.ends_with("/" + file);
  });
}

std::shared_ptr<const ptx::Module> Overrides::operator()(std::shared_ptr<const ptx::Module> module) const {
  return with_changes(std::move(module), [&](const ptx::Module& whole, const ptx::Function& function,
                                             const ptx::Instruction& instruction) {
    Changes chosen;
    for (const auto& rule : rules_) {
      if (!rule->covers(whole, function, instruction)) continue;
      for (size_t i = 0; i < kChanges; ++i) {
        const auto change = static_cast<Change>(i);
        if (!rule->changes.has(change)) continue;
        chosen.add(change);
        if (!rule->used && applies(change, whole, function, instruction)) rule->used = true;
      }
    }
    return chosen;
  });
}

std::vector<std::string> Overrides::texts() const {
  std::vector<std::string> all;
  for (const auto& rule : rules_) all.push_back(rule->text);
  return all;
}

std::vector<std::string> Overrides::unused() const {
  std::vector<std::string> idle;
  for (const auto& rule : rules_) {
    if (!rule->used) idle.push_back(rule->text);
  }
  return idle;
}

}  // namespace ptxemu
