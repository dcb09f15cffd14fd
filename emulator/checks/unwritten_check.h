#pragma once

#include <deque>
#include <mutex>
#include <unordered_map>

#include "emulator/checks/finding.h"
#include "emulator/machine/events/events.h"

namespace ptxemu {

// uninitialized: unwritten bytes that a kernel computed with, or that the host was handed. It remembers
// each allocation's last few copies and memsets, to name the one that stopped short.
class UnwrittenCheck final : public Observer {
 public:
  explicit UnwrittenCheck(FindingSink& sink) : sink_(sink) {}

  void on_release(const AllocationRef& allocation) override;
  void on_copy(const Copy& copy, const TransferSide& to, const TransferSide& from) override;
  void on_memset(const Memset& memset, const TransferSide& to) override;
  void on_poison_use(const PoisonUse& use) override;

 private:
  struct Write {
    HostCallRef call;
    uint64_t offset = 0;
    Strided side;
    Extent extent;
    bool is_memset = false;
    std::vector<Related> source;  // why the bytes that it copied were unwritten, if some were

    uint64_t end() const;
    bool covers(uint64_t byte) const;
    bool row_ends_at(uint64_t byte) const;
  };
  struct History {
    std::deque<Write> writes;  // oldest first
    bool reported = false;
  };
  struct Gaps {
    uint64_t first = 0;
    uint64_t bytes = 0;
  };

  void remember(const Allocation& allocation, Write write);
  void explain(const AllocationRef& allocation, uint64_t offset, Finding& finding);
  void check_download(const Copy& copy, const TransferSide& from);
  void find_gaps(const TransferSide& side, uint64_t start, uint64_t end, Gaps& gaps);

  FindingSink& sink_;
  std::mutex mutex_;
  std::unordered_map<const Allocation*, History> histories_;
};

}  // namespace ptxemu
