#include "frontend/parse/debug_info.h"

#include <unordered_map>

#include "frontend/parse/constant.h"
#include "frontend/parse/local_arrays.h"
#include "frontend/text.h"

namespace ptxemu::ptx {

using TokenKind = Token::Kind;

void DebugInfoParser::parse_file() {
  const uint32_t index = lexer_.expect_u32("a file number");
  std::string path = lexer_.expect_string("a file name in quotes");
  if (lexer_.at(TokenKind::String)) {  // LLVM may give the directory apart
    const std::string name = lexer_.expect_string("a file name in quotes");
    path = name.starts_with('/') || path.empty() ? name : path + '/' + name;
  }
  module_.files[index] = std::move(path);
  if (!lexer_.accept(',')) return;
  FileStamp& stamp = module_.file_stamps[index];
  stamp.modified = lexer_.expect(TokenKind::Integer, "a timestamp").value;
  if (lexer_.accept(',')) stamp.bytes = lexer_.expect(TokenKind::Integer, "a file size").value;
}

DebugInfoParser::Place DebugInfoParser::parse_place() {
  return {lexer_.expect_u32("a file number"), lexer_.expect_u32("a line number"),
          lexer_.expect_u32("a column")};
}

Token DebugInfoParser::parse_symbol() {
  return lexer_.at(TokenKind::Dotted) ? lexer_.take() : lexer_.expect(TokenKind::Name, "a label");
}

uint32_t DebugInfoParser::visit(const Place& place, const Token& label, uint32_t offset,
                                uint32_t inlined_at) {
  PlaceRecord& record = places_[place];
  const auto [entry, is_new] =
      record.locations.try_emplace({inlined_at, label.text, offset}, module_.locations.size());
  if (is_new) {
    module_.locations.push_back(
        {place[0], place[1], place[2], "", inlined_at, std::string(label.text), offset});
    if (!label.text.empty()) unnamed_.emplace_back(entry->second, label);
  }
  return record.latest = entry->second;
}

// LLVM, and so Triton, leaves the calls to a comment: "// a.py:1:2 @[ b.py:3:4 @[ c.py:5:6 ] ]".
uint32_t DebugInfoParser::commented_call(std::string_view line) {
  constexpr size_t kLongestComment = 4096;
  constexpr std::string_view kOpening = " @[ ";
  if (line.size() > kLongestComment) return 0;
  uint32_t call = 0;
  for (size_t end = line.find(" ]"), at = 0; (at = line.substr(0, end).rfind(kOpening)) != line.npos;
       end = at) {
    const std::string_view place = line.substr(0, end).substr(at + kOpening.size());
    const size_t last = place.rfind(':');
    const size_t first = place.substr(0, last).rfind(':');
    const size_t colon = std::min(first, last);  // a column of 0 is left out
    if (colon == place.npos) return 0;
    const std::optional<uint32_t> number =
        to_number(place.substr(colon + 1, colon == last ? place.npos : last - colon - 1));
    const std::optional<uint32_t> column = colon == last ? 0 : to_number(place.substr(last + 1));
    if (!number || !column) return 0;
    const auto [entry, is_new] = commented_calls_.try_emplace(line.substr(at), module_.locations.size());
    if (is_new) {
      module_.locations.push_back({0, *number, *column, "", call});
      unfiled_.emplace_back(entry->second, place.substr(0, colon));
    }
    call = entry->second;
  }
  return call;
}

// A comment may leave out the directory.
uint32_t DebugInfoParser::file_named(std::string_view name) {
  const std::string tail = '/' + std::string(name);
  for (const auto& [index, path] : module_.files) {
    if (path == name || path.ends_with(tail)) return index;
  }
  uint32_t unused = 1;
  while (module_.files.contains(unused)) ++unused;
  module_.files[unused] = name;
  return unused;
}

uint32_t DebugInfoParser::parse_loc() {
  const Token first = lexer_.peek();
  const Place place = parse_place();
  if (!lexer_.accept(',')) return visit(place, {}, 0, commented_call(lexer_.rest_of_line(first)));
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
  if (lexer_.at(TokenKind::Name) || lexer_.at(TokenKind::Dotted)) {
    Section::Reference reference{section.data.size(), std::string(lexer_.take().text)};
    if (lexer_.at('-') && lexer_.peek_second().kind != TokenKind::Integer) {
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
    if (lexer_.at(TokenKind::Name)) {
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
  find_local_arrays(module_);
  for (const auto& [index, name] : unfiled_) module_.locations[index].file = file_named(name);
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
