#include "runtime/core/order/wording.h"

#include <fmt/core.h>

#include "emulator/checks/describe.h"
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
                    : touch.moment->call->api;
}

std::string queue_of(const Moment& moment) {
  if (moment.in_graph) return "in a graph";
  return moment.stream == 0 ? "on the default stream" : fmt::format("on stream {}", moment.stream);
}

std::string target_of(const Touch& touch, uint64_t address) {
  const Object object = object_of(touch.allocation);
  const std::string name = name_of(object, touch.site ? touch.site->launch.get() : nullptr);
  return touch.use == Use::Free ? name : fmt::format("byte {} of {}", address - object.start, name);
}

void note_earlier(const Touch& earlier, Finding& finding) {
  const Moment& moment = *earlier.moment;
  const std::string message = fmt::format("{} {} it here", actor_of(earlier), verb_of(earlier.use));
  finding.related.push_back(
      {"earlier", message, earlier.site ? place_of(*earlier.site) : place_of(moment.call)});
  if (earlier.site) {
    finding.related.push_back({"earlier-launch",
                               fmt::format("{} was launched here, {}", actor_of(earlier), queue_of(moment)),
                               place_of(moment.call)});
  }
  // Whatever the earlier one itself seems to do wrong may come of this.
  finding.cause = moment.call->sequence - 1;
}

std::string_view hint_for(const Moment& earlier, const Moment& later) {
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
  const bool is_in_order = one.moment->call->sequence < other.moment->call->sequence;
  const Touch& earlier = is_in_order ? one : other;
  const Touch& later = is_in_order ? other : one;

  Finding finding{.kind = FindingKind::StreamOrder, .location = place_of(later.moment->call)};
  if (later.site) {
    finding = finding_at(FindingKind::StreamOrder, *later.site, later.lane);
    finding.related.push_back(
        launch_note(*later.site->launch,
                    fmt::format("{} was launched here, {}", actor_of(later), queue_of(*later.moment))));
  }
  finding.message = fmt::format("{} {} {} {} without waiting for {} {}, which {} it", actor_of(later),
                                queue_of(*later.moment), verb_of(later.use), target_of(later, address),
                                actor_of(earlier), queue_of(*earlier.moment), verb_of(earlier.use));
  finding.hint = hint_for(*earlier.moment, *later.moment);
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
                  actor_of(pending), queue_of(*pending.moment), verb_of(pending.use));
  finding.hint =
      "the call returns before its work is done: synchronise with its stream, or an event after it";
  note_earlier(pending, finding);
  note_allocation(object, finding);
  return finding;
}

}  // namespace ptxemu::runtime
