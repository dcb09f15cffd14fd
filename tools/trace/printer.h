// How `ptxemu trace` prints what it reads: as text, or as JSON.
#pragma once

#include <memory>

#include "replay/query/stats.h"
#include "replay/query/why.h"
#include "report/page/page.h"
#include "tools/trace/places.h"

namespace ptxemu::trace {

struct AccessTally {
  uint64_t reads = 0;
  uint64_t writes = 0;
};

// The text goes to standard output as it is made.
class Printer {
 public:
  virtual ~Printer() = default;

  virtual void print(const Visit& visit) = 0;
  virtual void print(const Event&) {}
  virtual void print(const Match&) {}
  virtual void print(const LibraryMatch&) {}
  virtual void print(const ElementAccess&) {}
  virtual void print(const CallAccess&) {}

  // One of these comes last. The tallies are of a search that ran to its end.
  virtual void finish() {}
  virtual void finish(const Tally&) {}
  virtual void finish(const Elements&, const AccessTally&) {}
};

std::unique_ptr<Printer> make_text_printer(const Trace& trace, std::string target);
// `list` names the document's array.
std::unique_ptr<Printer> make_json_printer(const Trace& trace, std::string_view list);
// One flat table of steps, with a row for each value of each thread.
enum class TableFormat : uint8_t { JsonLines, Csv };
std::unique_ptr<Printer> make_table_printer(const Definitions& definitions, TableFormat format);

// How much of a long answer the text shows.
struct TextLimits {
  std::optional<uint64_t> limit;
  bool all = false;
};

std::vector<page::GraphNode> graph_of(const Trace& trace, const Slice& slice);  // for the HTML report
std::string to_text(const Trace& trace, const Explanation& explanation, const TextLimits& limits);
void print_json(const Trace& trace, const Explanation& explanation);
void print_text(const Trace& trace, const std::vector<KernelStats>& kernels, const TextLimits& limits);
void print_json(const Trace& trace, const std::vector<KernelStats>& kernels);

}  // namespace ptxemu::trace
