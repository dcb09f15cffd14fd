#pragma once

#include <boost/icl/interval_set.hpp>
#include <functional>
#include <map>
#include <vector>

#include "tools/gpu/device/driver.h"
#include "tools/gpu/device/job.h"

namespace ptxemu::gpu {

// Mends pointers to objects that lie at another address in one machine than in the other. A pointer is any
// aligned 64-bit word that points into such an object, or just past it.
class Relocation {
 public:
  void add(uint64_t from, uint64_t bytes, uint64_t to) { moves_[from] = {bytes, to}; }
  Relocation inverse() const;
  void apply(std::string& data) const;

 private:
  struct Move {
    uint64_t bytes = 0;
    uint64_t to = 0;
  };
  std::map<uint64_t, Move> moves_;
};

// A job's regions on the device, for as long as this lives.
//
// They get their own addresses, so that pointers in arguments and data stay valid. The driver chooses those
// of variables and functions, and may refuse others; pointers to these are relocated.
class JobMemory {
 public:
  JobMemory(const Driver& cuda, CUdevice device, const Job& job) : cuda_(cuda), device_(device), job_(job) {}
  JobMemory(const JobMemory&) = delete;
  JobMemory& operator=(const JobMemory&) = delete;
  ~JobMemory();

  void upload(CUmodule module);
  std::string relocated(std::string data) const;
  JobResult download() const;

 private:
  using Span = boost::icl::right_open_interval<uint64_t>;
  using Spans = boost::icl::interval_set<uint64_t, std::less, Span>;

  Spans spans(uint64_t alignment) const;
  void map_own_addresses();
  void map(const Span& span, const CUmemAllocationProp& kind);
  CUdeviceptr place(const Region& region, CUmodule module);
  void find_functions(CUmodule module);

  const Driver& cuda_;
  const CUdevice device_;
  const Job& job_;
  Spans reserved_;
  std::vector<CUdeviceptr> places_;  // by region; 0 for one that is left out
  Relocation objects_;
  Relocation functions_;  // the device's addresses for these can be small numbers, so there is no way back
  std::vector<std::function<void()>> undo_;
};

}  // namespace ptxemu::gpu
