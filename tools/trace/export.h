// A trace as one flat table, with a row for each value of each thread.
#pragma once

#include <memory>

#include "replay/query/walk.h"

namespace ptxemu::trace {

enum class TableFormat : uint8_t { JsonLines, Csv };

class Exporter {
 public:
  virtual ~Exporter() = default;
  virtual void print(const Visit& visit) = 0;  // to standard output
};

std::unique_ptr<Exporter> make_exporter(const Definitions& definitions, TableFormat format);

}  // namespace ptxemu::trace
