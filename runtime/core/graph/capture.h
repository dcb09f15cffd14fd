// Stream capture: what is put on a capturing stream becomes a node of a graph, and events become edges.
//
// A call that would make a capture miss something fails, and spoils the capture: see "Prohibited and
// Unhandled Operations" in the CUDA Programming Guide.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>

#include "runtime/core/graph/graph.h"

namespace ptxemu::runtime {

// Whose captures forbid a thread's unsafe calls, such as cudaMalloc. In CUDA's order.
enum class CaptureMode : uint8_t { Global, ThreadLocal, Relaxed };

struct Capture {
  uint64_t id = 0;
  std::shared_ptr<Graph> graph;
  bool graph_was_given = false;
  CaptureMode mode = CaptureMode::Global;
  std::thread::id thread;
  uint64_t origin = 0;  // the stream that began it
  bool is_spoiled = false;
  bool has_ended = false;
};

// Where in a capture a stream or an event is.
struct CapturePoint {
  std::shared_ptr<Capture> capture;
  Edges frontier;  // what the next node will depend on
  std::any lent;   // what the API has handed out, until it is asked again
};

// Safe from any thread. Pointers that it returns last while the caller holds the mutex.
class Captures {
 public:
  explicit Captures(std::recursive_mutex& graph_mutex) : mutex_(graph_mutex) {}

  ApiResult<> begin(const Stream& stream, CaptureMode mode, std::shared_ptr<Graph> graph, Edges dependencies);
  ApiResult<std::shared_ptr<Capture>> end(const Stream& stream);
  void forget(const Stream& stream);
  void forget(const Event& event);
  void clear();

  // Null if the stream is not capturing. The legacy stream is an error while one that it waits for is.
  ApiResult<CapturePoint*> find(const Stream& stream);
  bool is_capturing(const Stream& stream);

  // These return false if the stream is not capturing, and so the work is the device's.
  ApiResult<bool> add(const Stream& stream, NodeContent content, EdgeKind kind = {});
  ApiResult<bool> record(const Stream& stream, const Event& event);
  ApiResult<bool> wait(const Stream& stream, const Event& event);

  ApiResult<> depend_on(const Stream& stream, const Edges& nodes, bool only_those);

  // For calls that cannot be captured. Each spoils the captures that forbid it.
  ApiResult<> check_not_capturing(const Stream& stream);
  ApiResult<> check_not_captured(const Event& event);
  ApiResult<> check_unsafe_call();
  ApiResult<> check_none_active();

  static CaptureMode& thread_mode();

 private:
  struct Member : CapturePoint {
    const DriverContext* blocks_legacy_of = nullptr;
  };

  ApiResult<CapturePoint*> find_for_work(const Stream& stream);
  ApiResult<> spoil_if(const std::function<bool(const Member&)>& forbids, Status status);

  std::recursive_mutex& mutex_;
  std::atomic<bool> ever_began_ = false;
  uint64_t captures_ = 0;
  std::map<uint64_t, Member> members_;  // by stream
  std::map<const Event*, CapturePoint> events_;
};

}  // namespace ptxemu::runtime
