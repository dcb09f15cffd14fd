// PTX ISA, "Debugging Directives".
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string_view>
#include <tuple>
#include <vector>

#include "frontend/module.h"
#include "frontend/parse/allowance.h"
#include "frontend/parse/lexer.h"

namespace ptxemu::ptx {

// Each parse function starts after the directive's own token.
class DebugInfoParser {
 public:
  DebugInfoParser(Lexer& lexer, Module& module) : lexer_(lexer), module_(module) {}

  void parse_file();
  uint32_t parse_loc();  // gives an index of Module::locations
  void parse_section();

  // Names the inlined functions. Their strings come at the end of the module.
  void finish(Allowance& allowance);

 private:
  using Place = std::array<uint32_t, 3>;  // file, line, column

  // What tells apart the locations at one place.
  using Inlining = std::tuple<uint32_t, std::string_view, uint32_t>;  // inlined_at, label, offset
  struct PlaceRecord {
    uint32_t latest = 0;
    std::map<Inlining, uint32_t> locations;
  };

  Place parse_place();
  uint32_t commented_call(std::string_view line);
  uint32_t file_named(std::string_view name);
  Token parse_symbol();
  void parse_item(Section& section, uint8_t bytes);
  uint32_t visit(const Place& place, const Token& label, uint32_t offset, uint32_t inlined_at);

  Lexer& lexer_;
  Module& module_;
  std::map<Place, PlaceRecord> places_;
  std::map<std::string_view, uint32_t> commented_calls_;        // by the comment, from that call outward
  std::vector<std::pair<uint32_t, std::string_view>> unfiled_;  // such a call, and the name of its file
  std::vector<std::pair<uint32_t, Token>> unnamed_;  // a location, and the label of its function's name
};

}  // namespace ptxemu::ptx
