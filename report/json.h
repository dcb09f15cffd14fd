// What all of ptxemu's JSON has in common.
#pragma once

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "report/places.h"

namespace ptxemu {

using Json = nlohmann::ordered_json;

// Bits and addresses are strings, since many readers round integers above 2^53.
inline std::string hex(uint64_t bits) { return fmt::format("{:#x}", bits); }

inline Json json_of(const Dim3& at) { return {at.x, at.y, at.z}; }

inline Json json_of(const OperandValue& it) {
  return {{"name", it.name}, {"type", it.type}, {"bits", hex(it.bits)}, {"value", it.text}};
}

inline Json json_of(const std::vector<OperandValue>& operands) {
  Json json = Json::array();
  for (const OperandValue& operand : operands) json.push_back(json_of(operand));
  return json;
}

inline Json json_of(const PtxPlace& it) {
  return {{"module", it.module}, {"line", it.line}, {"instruction", it.instruction}};
}

// Of an instruction, in brief: no stack and no source text.
inline Json json_of(const Place& place) {
  Json json = Json::object();
  if (has_source_line(place)) json = {{"file", own_frame(place)->file}, {"line", own_frame(place)->line}};
  json["ptx"] = json_of(*place.ptx);
  return json;
}

// A document that ends in a newline. An `indent` of -1 keeps it on one line.
inline std::string pretty(const Json& json, int indent = 2) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace ptxemu
