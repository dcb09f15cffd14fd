#include "runtime/core/order/wording.h"

#include <fmt/core.h>

#include <algorithm>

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

const Launch* launch_of(const Touch& touch) {
  return touch.is_kernels() ? touch.accesses.front().site.launch.get() : nullptr;
}

// A kernel's bytes are not kept by instruction. The one that started nearest below is the likeliest.
const FirstAccess* likeliest_at(const Touch& touch, uint64_t address) {
  const auto rank = [&](const FirstAccess& access) {
    const OpInfo& info = *access.site.op->info;
    return std::tuple(address - access.address, info.routine->index, info.index());
  };
  return touch.is_kernels() ? &*std::ranges::min_element(touch.accesses, {}, rank) : nullptr;
}

std::string actor_of(const Touch& touch) {
  const Launch* launch = launch_of(touch);
  return launch != nullptr ? kernel_title(launch->program->kernel().function->name) : touch.time->call->api;
}

std::string queue_of(const OperationTime& time) {
  if (time.in_graph) return "in a graph";
  return time.stream == 0 ? "on the default stream" : fmt::format("on stream {}", time.stream);
}

std::string target_of(const Touch& touch, uint64_t address) {
  const Object object = object_of(touch.allocation);
  if (touch.operand) return touch.operand->array->element_text(touch.operand->name, address);
  const Launch* launch = launch_of(touch);
  return touch.use == Use::Free ? name_of(object, launch) : element_in(object, address, 1, launch);
}

void note_earlier(const Touch& earlier, uint64_t address, Finding& finding) {
  const FirstAccess* access = likeliest_at(earlier, address);
  const OperationTime& time = *earlier.time;
  const std::string message = fmt::format("{} {} it here", actor_of(earlier), verb_of(earlier.use));
  finding.related.push_back(
      {"earlier", message, access != nullptr ? place_of(access->site) : place_of(time.call)});
  if (access != nullptr) {
    finding.related.push_back({"earlier-launch",
                               fmt::format("{} was launched here, {}", actor_of(earlier), queue_of(time)),
                               place_of(time.call)});
  }
  // Whatever the earlier one itself seems to do wrong may come of this.
  finding.cause = time.call->sequence - 1;
}

Finding finding_in(const Touch& touch, const FirstAccess* access) {
  if (access == nullptr) return {.kind = FindingKind::StreamOrder, .location = place_of(touch.time->call)};
  Finding finding = finding_at(FindingKind::StreamOrder, access->site, access->lane);
  finding.related.push_back(launch_note(
      *access->site.launch, fmt::format("{} was launched here, {}", actor_of(touch), queue_of(*touch.time))));
  return finding;
}

std::string_view hint_for(const OperationTime& earlier, const OperationTime& later) {
  if (earlier.call->api.starts_with("cudaMemcpy") && earlier.call->api.find("Async") == std::string::npos &&
      earlier.stream != later.stream)
    return "the copy may return before its data has landed, and a non-blocking stream does not wait for it: "
           "synchronise after it, or copy on that stream";
  if (earlier.submission == later.submission)
    return "add an edge between the two nodes; in a capture, record an event and wait for it";
  if ((earlier.stream == 0) != (later.stream == 0))
    return "a non-blocking stream and the default one do not wait for each other: use an event, or one "
           "stream";
  return "record an event after the earlier one and call cudaStreamWaitEvent before the later, or use one "
         "stream";
}

// Threads that signal through atomics alone may have arranged it, unseen.
void note_chance_wait(const OperationTime& earlier, Finding& finding) {
  if (!earlier.is_known_to_others()) return;
  finding.severity = Severity::Warning;
  finding.message += "; only another thread's wait for the whole device came between";
  finding.hint =
      "nothing seems to order that wait between the two: wait in this thread too, or for this work's own "
      "stream "
      "or event";
}

}  // namespace

Finding unordered_finding(const Touch& one, const Touch& other, uint64_t address) {
  const bool is_in_order = one.time->call->sequence < other.time->call->sequence;
  const Touch& earlier = is_in_order ? one : other;
  const Touch& later = is_in_order ? other : one;

  Finding finding = finding_in(later, likeliest_at(later, address));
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
  if (later.use == Use::Free && later.time->call->api.find("Async") == std::string::npos &&
      !is_from_script(later.time->call) && !later.time->in_graph)
    finding.hint =
        "freeing stream-ordered memory does not wait: synchronise first, or use cudaFreeAsync on that stream";
  if (earlier.time->known_to_others_from <= later.time->host_view) note_chance_wait(*earlier.time, finding);
  note_earlier(earlier, address, finding);
  if (earlier.use != Use::Allocate) note_allocation(object_of(later.allocation), finding);
  return finding;
}

Finding early_launch_finding(const Touch& earlier, const Touch& later, const FirstAccess& access) {
  Finding finding = finding_in(later, &access);
  finding.message = fmt::format(
      "{} {} {} before cudaGridDependencySynchronize(), and may start before the end of {}, which {} it",
      actor_of(later), verb_of(later.use), target_of(later, access.address), actor_of(earlier),
      verb_of(earlier.use));
  finding.hint =
      "a programmatic dependent launch must call cudaGridDependencySynchronize() before it touches the "
      "earlier kernel's data";
  note_earlier(earlier, access.address, finding);
  note_allocation(object_of(later.allocation), finding);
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
  note_chance_wait(*pending.time, finding);
  note_earlier(pending, address, finding);
  note_allocation(object, finding);
  return finding;
}

}  // namespace ptxemu::runtime
