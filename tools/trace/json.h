// What the JSON documents of `ptxemu trace` share.
#pragma once

#include "replay/query/objects.h"
#include "report/json.h"
#include "tools/trace/places.h"

namespace ptxemu::trace {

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
