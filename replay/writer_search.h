// Finds which blocks write some bytes of global memory. It only watches, so a replay runs at nearly full
// speed.
#pragma once

#include <mutex>
#include <set>

#include "emulator/emulator.h"
#include "emulator/record/trace.h"

namespace ptxemu {

class WriterSearch final : public ListensAs<WriteListener> {
 public:
  struct Writer {
    uint64_t launch = 0;
    uint64_t cta = 0;
    const OpInfo* op = nullptr;  // if record() was told
  };
  struct Watched {
    trace::Bytes bytes;
    std::optional<uint64_t>
        nearest_to;  // an address among them: only the writes that come nearest to it count

    uint64_t distance = UINT64_MAX;
    std::optional<Writer> first;  // these two mean something only if the blocks ran in turns
    std::optional<Writer> last;
    trace::Range clusters{UINT64_MAX, 0};  // the lowest and the highest that wrote
  };

  explicit WriterSearch(std::vector<Watched> watched);  // those that overlap are joined

  // For a listener that chooses the writes itself. Any thread may call it.
  void record(const LaunchConfig& config, uint64_t cta, const trace::Bytes& written,
              const OpInfo* op = nullptr);

  const std::vector<Watched>& watched() const { return watched_; }  // by address
  const Watched* find(const trace::Bytes& bytes) const;             // the one that covers them
  const std::set<uint64_t>& clusters() const { return clusters_; }  // all that wrote

 private:
  Subscription subscribe(const Launch& launch) override {
    config_ = &launch.config;
    return {.writes = true};
  }
  void on_write(uint64_t cta, uint64_t address, uint64_t bytes) override {
    record(*config_, cta, {address, bytes});
  }

  std::vector<Watched> watched_;
  std::set<uint64_t> clusters_;
  const LaunchConfig* config_ = nullptr;
  std::mutex mutex_;
};

}  // namespace ptxemu
