#include "emulator/checks/address_notes.h"

#include <fmt/core.h>

#include <algorithm>
#include <regex>

#include "emulator/checks/describe.h"
#include "emulator/common/value_text.h"
#include "support/sources.h"
#include "support/text.h"

namespace ptxemu {
namespace {

constexpr size_t kMostLoadsNamed = 2;
constexpr size_t kLongestDeclaration = 200;

// PTX does not tell a pointer from an index, nor what is signed.
std::string address_part_text(const Datum& value, bool may_be_pointer) {
  const unsigned bits = ptx::bits_of(value.type);
  if (may_be_pointer && bits == 64) return fmt::format("{:#x}", value.bits);
  return bits < 32 ? value_text(value.type, value.bits) : std::to_string(sign_extend(value.bits, bits));
}

void note_wrap(const AddressOrigin& wrap, Finding& finding) {
  const OpInfo& op = *wrap.site.op->info;
  const auto text = [](const Datum& datum) { return value_text(datum.type, datum.bits); };
  std::string formula = fmt::format("{} {} {}", text(wrap.operands[0]),
                                    op.is(Opcode::Add)   ? "+"
                                    : op.is(Opcode::Sub) ? "-"
                                    : op.is(Opcode::Shl) ? "<<"
                                                         : "*",
                                    text(wrap.operands[1]));
  if (op.is(Opcode::Mad)) formula += " + " + text(wrap.operands[2]);
  finding.related.push_back(
      {"address",
       fmt::format("the index is computed in 32 bits here, and {} wraps to {}", formula, text(wrap.value)),
       place_of(wrap.site)});
  const bool goes_below_zero = !ptx::is_signed(wrap.value.type) && sign_extend(wrap.value.bits, 32) < 0;
  finding.hint = goes_below_zero
                     ? "an unsigned index wraps below zero: test it before subtracting"
                     : "compute the index in 64 bits: widen an operand first, as in size_t(row) * width";
}

void note_load(const AddressOrigin& load, const BadAccess& access, TransferHistory& history,
               Finding& finding) {
  constexpr uint64_t kLargestOffset = uint64_t{1} << 32;
  const bool is_pointer =
      ptx::bits_of(load.value.type) == 64 && access.address - load.value.bits < kLargestOffset;
  const bool is_handle = ptx::bits_of(load.value.type) == 64 && !access.message.empty();
  const std::string what = fmt::format("the {} {}",
                                       is_handle    ? "handle"
                                       : is_pointer ? "pointer"
                                                    : "number",
                                       address_part_text(load.value, is_handle || is_pointer));
  finding.related.push_back(
      {"address",
       fmt::format("the address comes of {}, which is loaded here from {}", what,
                   element_in(load.object, load.address, bytes_of(load.value.type), load.site.launch.get())),
       place_of(load.site)});
  const AllocationRef& allocation = load.object.allocation;
  if (const TransferredBytes* write =
          allocation ? history.last_to(*allocation, load.address - load.object.start) : nullptr)
    finding.related.push_back(
        {"last-write", fmt::format("the last copy or memset to that element is this {}", write->call->api),
         place_of(write->call)});
}

}  // namespace

// No instruction has the line of a declaration, so it is sought in the source.
void note_ended_variable(const BadAccess& access, Finding& finding) {
  const Program& program = *access.site.launch->program;
  const Routine& owner = *std::ranges::find(program.routines, access.object.owner,
                                            [](const Routine& it) { return it.function.get(); });
  const Site start{access.site.launch, owner.ops.data()};
  Related note{"free", "the variable is one of this function's", place_of(start)};
  if (!note.place.stack.empty()) {
    SourceFrame& head = note.place.stack.back();
    uint32_t last_line = head.line;
    for (const ptx::Instruction& instruction : owner.function->body) {
      const std::vector<SourceFrame> stack = inline_stack(*program.module, *owner.function, instruction);
      if (!stack.empty() && stack.back().file == head.file)
        last_line = std::max(last_line, stack.back().line);
    }
    const std::string source = read_source(head.file).value_or("");
    const std::vector<std::string_view> lines = split_lines(source);
    const std::regex declaration(R"(^\s*(?!return\b|else\b|__shared__|static\b)\w[\w:<>*, ]*[ *](\w+)\s*\[)");
    std::vector<uint32_t> found;
    for (uint32_t line = head.line + 1; line <= std::min<size_t>(last_line, lines.size()); ++line) {
      std::smatch match;
      const std::string text(lines[line - 1].substr(0, kLongestDeclaration));
      const ptx::Variable& variable = *access.object.variable;
      if (std::regex_search(text, match, declaration) && (!variable.offset || match.str(1) == variable.name))
        found.push_back(line);
    }
    if (found.size() == 1) {
      std::tie(head.line, head.column) = std::pair(found.front(), 0);
      note.message = "this array ends when its function returns";
    }
  }
  finding.related.push_back(std::move(note));
}

void note_origins(const BadAccess& access, TransferHistory& history, Finding& finding) {
  using enum AddressOrigin::Kind;
  if (const auto wrap = std::ranges::find(access.origins, Wrap, &AddressOrigin::kind);
      wrap != access.origins.end())
    return note_wrap(*wrap, finding);
  size_t loads = 0;
  for (const AddressOrigin& origin : access.origins) {
    if (origin.kind == Load && ++loads <= kMostLoadsNamed) note_load(origin, access, history, finding);
  }
  const SourceFrame* own = user_frame(finding.location.stack);
  const bool is_about_index =
      access.kind == BadAccess::Kind::OutOfBounds || access.kind == BadAccess::Kind::Misaligned;
  if (loads != 0 || own == nullptr || !is_about_index) return;
  for (const AddressOrigin& origin : access.origins) {
    Place place = place_of(origin.site);
    const SourceFrame* frame = user_frame(place.stack);
    // Compilers move what only widens or scales an index to other lines.
    if (ptx::bits_of(origin.value.type) > 32 || frame == nullptr ||
        (is_library_file(frame->file) && !is_library_file(own->file)) ||
        (frame->line == own->line && frame->file == own->file))
      continue;
    finding.related.push_back({"address",
                               fmt::format("the address comes of {}, which is computed here",
                                           address_part_text(origin.value, false)),
                               std::move(place)});
    return;
  }
}

}  // namespace ptxemu
