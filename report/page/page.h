// The HTML report: one file that needs no other. All but the findings is optional.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "emulator/checks/finding.h"

namespace ptxemu {

struct Report;

namespace page {

// A grid of coloured cells, in rows whose length the reader can change.
struct Picture {
  enum class Palette : uint8_t { Memory, Heat };

  std::string title;
  std::string caption;
  Palette palette = Palette::Heat;
  std::vector<std::string> legend;  // at most six
  std::vector<uint8_t> cells;       // indices into it
  std::string unit;                 // "byte"
  uint64_t units_per_cell = 1;
  uint64_t units_per_row = 0;      // 0 if nothing suggests a width
  std::optional<uint64_t> marker;  // a unit
};

struct GraphNode {
  std::string file;
  uint32_t line = 0;
  std::string value;
  std::vector<std::string> details;
  std::vector<size_t> inputs;
  bool is_notable = false;
};

struct PtxLine {
  uint32_t number = 0;
  std::string text;
  std::string file;
  uint32_t line = 0;
};

struct Illustration {
  std::string label;               // in place of the finding's kind
  std::optional<uint64_t> launch;  // for a finding that names no thread
  std::vector<GraphNode> graph;    // the first is the value in question
  std::vector<Picture> pictures;
  std::vector<PtxLine> listing;
};

struct TimelineLaunch {
  uint64_t number = 0;
  uint64_t stream = 0;
  std::string kernel;
  std::string shape;
};

struct Table {
  std::string title;
  std::vector<std::vector<std::string>> rows;  // the first has the headings
};

struct Extras {
  std::string title;
  std::string summary;  // in place of the counts of errors and warnings
  std::vector<std::string> notices;
  std::vector<Illustration> illustrations;  // of the first findings
  std::vector<TimelineLaunch> timeline;
  std::string heading;  // of a page with a summary, and no findings
  std::vector<Table> tables;
};

}  // namespace page

std::string to_html(const Report& report, const page::Extras& extras);

}  // namespace ptxemu
