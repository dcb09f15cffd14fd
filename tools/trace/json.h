// What the JSON documents of `ptxemu trace` share.
#pragma once

#include <nlohmann/json.hpp>

#include "replay/query/objects.h"
#include "tools/trace/places.h"

namespace ptxemu::trace {

using Json = nlohmann::ordered_json;

// A string, since many readers round integers above 2^53.
inline std::string hex(uint64_t bits) { return fmt::format("{:#x}", bits); }
inline Json json_of(const Dim3& at) { return {at.x, at.y, at.z}; }
Json json_of(const Datum& value);
Json json_of(const Element& element);

// One document with one long list, which is streamed with an entry on each line.
class JsonDocument {
 public:
  JsonDocument(const Trace& trace, std::string_view list);

  void add(const Json& entry);
  void finish(const Json& more_fields = Json::object());

  Json place(Id stack, const std::string& call = "");
  Json place(Id program, const Instruction& instruction, Id stack);

 private:
  Places places_;
  const char* separator_ = "\n";
  std::map<Id, std::string> functions_;
};

}  // namespace ptxemu::trace
