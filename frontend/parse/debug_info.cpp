#include "frontend/parse/debug_info.h"

#include <unordered_map>

#include "frontend/parse/constant.h"

namespace ptxemu::ptx {

using Kind = Token::Kind;

void DebugInfoParser::parse_file() {
  const uint32_t index = lexer_.expect_u32("a file number");
  std::string path = lexer_.expect_string("a file name in quotes");
  if (lexer_.at(Kind::String)) {  // LLVM may give the directory apart
    const std::string name = lexer_.expect_string("a file name in quotes");
    path = name.starts_with('/') || path.empty() ? name : path + '/' + name;
  }
  module_.files[index] = std::move(path);
  if (!lexer_.accept(',')) return;
  FileStamp& stamp = module_.file_stamps[index];
  stamp.modified = lexer_.expect(Kind::Integer, "a timestamp").value;
  if (lexer_.accept(',')) stamp.bytes = lexer_.expect(Kind::Integer, "a file size").value;
}

DebugInfoParser::Place DebugInfoParser::parse_place() {
  return {lexer_.expect_u32("a file number"), lexer_.expect_u32("a line number"),
          lexer_.expect_u32("a column")};
}

Token DebugInfoParser::parse_symbol() {
  return lexer_.at(Kind::Dotted) ? lexer_.take() : lexer_.expect(Kind::Name, "a label");
}

uint32_t DebugInfoParser::visit(const Place& place, const Token& label, uint32_t offset,
                                uint32_t inlined_at) {
  PlaceRecord& record = places_[place];
  const auto [entry, is_new] =
      record.locations.try_emplace({inlined_at, label.text, offset}, module_.locations.size());
  if (is_new) {
    module_.locations.push_back(
        {place[0], place[1], place[2], "", inlined_at, std::string(label.text), offset});
    if (inlined_at != 0) unnamed_.emplace_back(entry->second, label);
  }
  return record.latest = entry->second;
}

uint32_t DebugInfoParser::parse_loc() {
  const Place place = parse_place();
  if (!lexer_.accept(',')) return visit(place, {}, 0, 0);
  lexer_.expect("function_name");
  const Token label = parse_symbol();
  const uint32_t offset = lexer_.accept('+') ? lexer_.expect_u32("an offset") : 0;
  lexer_.expect(',');
  lexer_.expect("inlined_at");
  // The call is named by its place alone. Whether it was itself inlined is known from that place's last .loc.
  const Place call = parse_place();
  const uint32_t latest = places_[call].latest;
  return visit(place, label, offset, latest != 0 ? latest : visit(call, {}, 0, 0));
}

void DebugInfoParser::parse_item(Section& section, uint8_t bytes) {
  uint64_t value = 0;
  if (lexer_.at(Kind::Name) || lexer_.at(Kind::Dotted)) {
    Section::Reference reference{section.data.size(), std::string(lexer_.take().text)};
    if (lexer_.at('-') && lexer_.peek_second().kind != Kind::Integer) {
      lexer_.take();
      reference.minus = parse_symbol().text;
    }
    reference.addend = static_cast<int64_t>(parse_offset(lexer_));
    section.references.push_back(std::move(reference));
  } else {
    value = parse_integer(lexer_);
  }
  for (unsigned i = 0; i < bytes; ++i) section.data.push_back(value >> (8 * i));
}

void DebugInfoParser::parse_section() {
  Section& section = module_.sections.emplace_back();
  section.name = parse_symbol().text;
  lexer_.expect('{');
  while (!lexer_.accept('}')) {
    if (lexer_.at(Kind::Name)) {
      section.labels.push_back({std::string(lexer_.take().text), section.data.size()});
      lexer_.expect(':');
      continue;
    }
    const uint8_t bytes = lexer_.at(".b8") ? 1 : lexer_.at(".b16") ? 2 : lexer_.at(".b32") ? 4 : 8;
    if (bytes == 8 && !lexer_.at(".b64")) lexer_.fail_expecting(".b8, .b16, .b32, .b64, a label or '}'");
    lexer_.take();
    if (section.runs.empty() || section.runs.back().item_bytes != bytes) {
      section.runs.push_back({section.data.size(), bytes});
    }
    do {
      parse_item(section, bytes);
    } while (lexer_.accept(','));
  }
}

void DebugInfoParser::finish(Allowance& allowance) {
  std::unordered_map<std::string_view, std::string_view> strings;  // from a label to the end of its section
  for (const Section& section : module_.sections) {
    if (section.name != ".debug_str") continue;
    const std::string_view data(reinterpret_cast<const char*>(section.data.data()), section.data.size());
    strings.emplace(section.name, data);
    for (const Section::Mark& label : section.labels) strings.emplace(label.name, data.substr(label.offset));
  }
  // A missing string costs only the function's name, which is no reason to refuse the module.
  for (const auto& [index, label] : unnamed_) {
    Location& location = module_.locations[index];
    const auto found = strings.find(label.text);
    if (found == strings.end() || location.function_offset > found->second.size()) continue;
    const std::string_view rest = found->second.substr(location.function_offset);
    location.function = rest.substr(0, rest.find('\0'));
    allowance.spend(label, location.function.size());
  }
}

}  // namespace ptxemu::ptx
