#include "runtime/core/order/wording.h"

#include <fmt/core.h>

#include "emulator/checks/describe.h"
#include "emulator/common/host_stack.h"
#include "runtime/core/host_findings.h"

namespace ptxemu::runtime {
namespace {

std::string_view verb_of(Use use) {
  switch (use) {
    case Use::Read:
    case Use::ReadFlag: return "reads";
    case Use::Write:
    case Use::SetFlag: return "writes";
    case Use::Update: return "updates";
    case Use::Allocate: return "allocates";
    case Use::Free: return "frees";
  }
  return "";
}

std::string actor_of(const Touch& touch) {
  return touch.site ? kernel_title(touch.site->launch->program->kernel().function->name)
                    : touch.time->call->api;
}

std::string queue_of(const OperationTime& time) {
  if (time.in_graph) return "in a graph";
  return time.stream == 0 ? "on the default stream" : fmt::format("on stream {}", time.stream);
}

std::string target_of(const Touch& touch, uint64_t address) {
  const Object object = object_of(touch.allocation);
  if (touch.operand) return touch.operand->array->element_text(touch.operand->name, address);
  const Launch* launch = touch.site ? touch.site->launch.get() : nullptr;
  return touch.use == Use::Free ? name_of(object, launch) : element_in(object, address, 1, launch);
}

void note_earlier(const Touch& earlier, Finding& finding) {
  const OperationTime& time = *earlier.time;
  const std::string message = fmt::format("{} {} it here", actor_of(earlier), verb_of(earlier.use));
  finding.related.push_back(
      {"earlier", message, earlier.site ? place_of(*earlier.site) : place_of(time.call)});
  if (earlier.site) {
    finding.related.push_back({"earlier-launch",
                               fmt::format("{} was launched here, {}", actor_of(earlier), queue_of(time)),
                               place_of(time.call)});
  }
  // Whatever the earlier one itself seems to do wrong may come of this.
  finding.cause = time.call->sequence - 1;
}

std::string_view hint_for(const OperationTime& earlier, const OperationTime& later) {
  if (earlier.submission == later.submission)
    return "add an edge between the two nodes; in a capture, record an event and wait for it";
  if ((earlier.stream == 0) != (later.stream == 0))
    return "a non-blocking stream and the default one do not wait for each other: use an event, or one "
           "stream";
  return "record an event after the earlier one and call cudaStreamWaitEvent before the later, or use one "
         "stream";
}

}  // namespace

Finding unordered_finding(const Touch& one, const Touch& other, uint64_t address) {
  const bool is_in_order = one.time->call->sequence < other.time->call->sequence;
  const Touch& earlier = is_in_order ? one : other;
  const Touch& later = is_in_order ? other : one;

  Finding finding{.kind = FindingKind::StreamOrder, .location = place_of(later.time->call)};
  if (later.site) {
    finding = finding_at(FindingKind::StreamOrder, *later.site, later.lane);
    finding.related.push_back(
        launch_note(*later.site->launch,
                    fmt::format("{} was launched here, {}", actor_of(later), queue_of(*later.time))));
  }
  finding.message = fmt::format("{} {} {} {} without waiting for {} {}, which {} it", actor_of(later),
                                queue_of(*later.time), verb_of(later.use), target_of(later, address),
                                actor_of(earlier), queue_of(*earlier.time), verb_of(earlier.use));
  finding.hint = hint_for(*earlier.time, *later.time);
  if (is_from_script(later.time->call) && !later.time->in_graph) {
    finding.hint = later.use == Use::Free
                       ? "the allocator may reuse the memory at once: call record_stream on the array, or "
                         "keep it until its own stream has waited"
                       : "make the later stream wait for the earlier, with wait_stream or an event";
  }
  note_earlier(earlier, finding);
  if (earlier.use != Use::Allocate) note_allocation(object_of(later.allocation), finding);
  return finding;
}

Finding early_host_access_finding(const Touch& pending, uint64_t address, bool is_write,
                                  const HostCallRef& access) {
  const Object object = object_of(pending.allocation);
  Finding finding{.kind = FindingKind::StreamOrder, .location = place_of(access)};
  finding.message =
      fmt::format("host code {} byte {} of {} without waiting for {} {}, which {} it",
                  is_write ? "writes" : "reads", address - object.start, name_of(object, nullptr),
                  actor_of(pending), queue_of(*pending.time), verb_of(pending.use));
  finding.hint =
      "the call returns before its work is done: synchronise with its stream, or an event after it";
  note_earlier(pending, finding);
  note_allocation(object, finding);
  return finding;
}

}  // namespace ptxemu::runtime
