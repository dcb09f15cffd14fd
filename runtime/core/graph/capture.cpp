#include "runtime/core/graph/capture.h"

#include <algorithm>

namespace ptxemu::runtime {
namespace {

Failure spoil(Capture& capture, Status status, std::string reason = "") {
  capture.is_spoiled = true;
  return {status, std::move(reason)};
}

void merge(Edges& into, const Edges& more) {
  for (const Edge& edge : more) {
    if (std::ranges::count(into, edge.node, &Edge::node) == 0) into.push_back(edge);
  }
}

// The program may destroy nodes of a graph that is still being captured.
void drop_destroyed(Edges& edges, const Graph& graph) {
  std::erase_if(edges, [&](const Edge& edge) {
    const Node* node = Node::find(edge.node);
    return node == nullptr || node->graph != &graph;
  });
}

}  // namespace

CaptureMode& Captures::thread_mode() {
  thread_local CaptureMode mode = CaptureMode::Global;
  return mode;
}

ApiResult<> Captures::begin(const Stream& stream, CaptureMode mode, std::shared_ptr<Graph> graph,
                            Edges dependencies) {
  const std::lock_guard lock(mutex_);
  if (stream.kind == Stream::Kind::Legacy) return Failure{Status::CaptureUnsupported};
  if (members_.contains(stream.id)) return Failure{Status::IllegalState};
  const bool was_given = graph != nullptr;
  if (!was_given) graph = std::make_shared<Graph>();
  if (auto valid = graph->check_dependencies(dependencies); !valid) return valid;
  auto capture = std::make_shared<Capture>(
      Capture{++captures_, std::move(graph), was_given, mode, std::this_thread::get_id(), stream.id});
  members_[stream.id] = {{std::move(capture), std::move(dependencies)},
                         stream.kind == Stream::Kind::Blocking ? stream.context : nullptr};
  ever_began_ = true;
  return {};
}

ApiResult<std::shared_ptr<Capture>> Captures::end(const Stream& stream) {
  const std::lock_guard lock(mutex_);
  const auto origin = members_.find(stream.id);
  if (origin == members_.end()) return Failure{Status::IllegalState};
  const std::shared_ptr<Capture> capture = origin->second.capture;
  if (capture->origin != stream.id) return spoil(*capture, Status::CaptureUnmatched);
  const bool is_wrong_thread =
      capture->mode != CaptureMode::Relaxed && capture->thread != std::this_thread::get_id();

  Edges loose_ends;
  for (auto& [id, member] : members_) {
    if (member.capture != capture) continue;
    drop_destroyed(member.frontier, *capture->graph);
    merge(loose_ends, member.frontier);
  }
  const bool is_joined = all_come_before(loose_ends, origin->second.frontier);
  std::erase_if(members_, [&](const auto& entry) { return entry.second.capture == capture; });
  capture->has_ended = true;
  auto ended = std::make_shared<Capture>(*capture);
  capture->graph.reset();  // its events must not keep that alive

  if (is_wrong_thread) return Failure{Status::CaptureWrongThread};
  if (capture->is_spoiled) return Failure{Status::CaptureInvalidated};
  if (!is_joined) return Failure{Status::CaptureUnjoined};
  return ended;
}

void Captures::forget(const Stream& stream) {
  const std::lock_guard lock(mutex_);
  const auto member = members_.find(stream.id);
  // Any other stream stays, since its work must still be joined.
  if (member != members_.end() && member->second.capture->origin == stream.id) static_cast<void>(end(stream));
}

void Captures::forget(const Event& event) {
  const std::lock_guard lock(mutex_);
  events_.erase(&event);
}

void Captures::clear() {
  const std::lock_guard lock(mutex_);
  members_.clear();
  events_.clear();
}

ApiResult<CapturePoint*> Captures::find(const Stream& stream) {
  CapturePoint* none = nullptr;
  if (!ever_began_) return none;
  const std::lock_guard lock(mutex_);
  if (const auto member = members_.find(stream.id); member != members_.end()) {
    drop_destroyed(member->second.frontier, *member->second.capture->graph);
    return &member->second;
  }
  const auto blocks_legacy = [&](const auto& entry) {
    return entry.second.blocks_legacy_of == stream.context;
  };
  if (stream.kind != Stream::Kind::Legacy || std::ranges::none_of(members_, blocks_legacy)) return none;
  return Failure{Status::CaptureImplicit, "the legacy stream would wait for one that is being captured"};
}

bool Captures::is_capturing(const Stream& stream) {
  const auto point = find(stream);
  return !point || *point != nullptr;
}

ApiResult<CapturePoint*> Captures::find_for_work(const Stream& stream) {
  auto point = find(stream);
  const auto blocks_it = [&](const Member& member) { return member.blocks_legacy_of == stream.context; };
  if (!point) static_cast<void>(spoil_if(blocks_it, Status::CaptureImplicit));
  if (point && *point != nullptr && (*point)->capture->is_spoiled)
    return Failure{Status::CaptureInvalidated, "an earlier call has spoiled its stream's capture"};
  return point;
}

ApiResult<bool> Captures::add(const Stream& stream, NodeContent content, EdgeKind kind) {
  const std::lock_guard lock(mutex_);
  const auto found = find_for_work(stream);
  if (!found) return found.error();
  if (*found == nullptr) return false;
  CapturePoint& point = **found;
  Edges dependencies = point.frontier;
  for (Edge& edge : dependencies) {
    if (edge.kind == EdgeKind{} && edge.node->action<KernelAction>() != nullptr) edge.kind = kind;
  }
  const auto node = point.capture->graph->add(std::move(content), dependencies);
  if (!node) return spoil(*point.capture, node.error().status, node.error().reason);
  point.frontier = {{*node}};
  return true;
}

ApiResult<bool> Captures::record(const Stream& stream, const Event& event) {
  const std::lock_guard lock(mutex_);
  const auto point = find_for_work(stream);
  if (!point) return point.error();
  if (*point == nullptr) {
    events_.erase(&event);
    return false;
  }
  events_[&event] = {(*point)->capture, (*point)->frontier};
  return true;
}

ApiResult<bool> Captures::wait(const Stream& stream, const Event& event) {
  const std::lock_guard lock(mutex_);
  const auto found = find_for_work(stream);
  if (!found) return found.error();
  CapturePoint* point = *found;
  const auto recorded = events_.find(&event);
  if (recorded == events_.end()) {
    if (point == nullptr) return false;
    if (!event.last_record()) return true;
    return spoil(*point->capture, Status::CaptureIsolation);
  }

  const std::shared_ptr<Capture>& capture = recorded->second.capture;
  if (capture->has_ended) return invalid_value();
  if (stream.kind == Stream::Kind::Legacy) return spoil(*capture, Status::CaptureImplicit);
  if (point == nullptr) {
    point = &(
        members_[stream.id] = {{capture}, stream.kind == Stream::Kind::Blocking ? stream.context : nullptr});
  } else if (point->capture != capture) {
    point->capture->is_spoiled = true;
    return spoil(*capture, Status::CaptureMerge);
  }
  merge(point->frontier, recorded->second.frontier);
  return true;
}

ApiResult<> Captures::depend_on(const Stream& stream, const Edges& nodes, bool only_those) {
  const std::lock_guard lock(mutex_);
  const auto found = find_for_work(stream);
  if (!found) return found.error();
  if (*found == nullptr) return Failure{Status::IllegalState};
  CapturePoint& point = **found;
  const auto is_captured = [&](const Edge& edge) { return edge.node->graph == point.capture->graph.get(); };
  if (!std::ranges::all_of(nodes, is_captured)) return invalid_value();
  if (only_those) point.frontier.clear();
  merge(point.frontier, nodes);
  return {};
}

ApiResult<> Captures::spoil_if(const std::function<bool(const Member&)>& forbids, Status status) {
  if (!ever_began_) return {};
  const std::lock_guard lock(mutex_);
  ApiResult<> outcome;
  for (const auto& [id, member] : members_) {
    if (forbids(member)) outcome = spoil(*member.capture, status, "a stream is being captured");
  }
  return outcome;
}

ApiResult<> Captures::check_not_capturing(const Stream& stream) {
  const std::lock_guard lock(mutex_);
  const auto point = find_for_work(stream);
  if (!point) return point.error();
  if (*point == nullptr) return {};
  return spoil(*(*point)->capture, Status::CaptureUnsupported, "its stream is being captured");
}

ApiResult<> Captures::check_not_captured(const Event& event) {
  const std::lock_guard lock(mutex_);
  const auto recorded = events_.find(&event);
  if (recorded == events_.end()) return {};
  Capture& capture = *recorded->second.capture;
  return capture.has_ended ? invalid_value() : spoil(capture, Status::CapturedEvent);
}

// CUDA Runtime API, "cudaThreadExchangeStreamCaptureMode".
ApiResult<> Captures::check_unsafe_call() {
  const CaptureMode mode = thread_mode();
  return spoil_if(
      [&](const Member& member) {
        const Capture& capture = *member.capture;
        if (mode == CaptureMode::Relaxed || capture.mode == CaptureMode::Relaxed) return false;
        return capture.thread == std::this_thread::get_id() ||
               (mode == CaptureMode::Global && capture.mode == CaptureMode::Global);
      },
      Status::CaptureUnsupported);
}

ApiResult<> Captures::check_none_active() {
  return spoil_if([](const Member&) { return true; }, Status::CaptureUnsupported);
}

}  // namespace ptxemu::runtime
