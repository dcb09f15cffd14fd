// Stream capture.
#include "runtime/cudart/graph/api.h"

using namespace ptxemu;
using namespace ptxemu::runtime;

namespace {

// A stream's dependencies, in the arrays that the program is given.
struct LentFrontier {
  std::vector<cudaGraphNode_t> nodes;
  std::vector<cudaGraphEdgeData> data;
};

cudaError_t capture_api(ApiName name, cudaStream_t handle, const auto& body) {
  return stream_api(name, handle, [&](ApiCall& call, Stream& stream) -> ApiResult<> {
    const std::lock_guard lock(call.device().graph_mutex());
    return body(call.device(), stream);
  });
}

ApiResult<> begin(Device& device, const Stream& stream, cudaStreamCaptureMode mode,
                  std::shared_ptr<Graph> graph, Edges dependencies) {
  if (static_cast<unsigned>(mode) > cudaStreamCaptureModeRelaxed) return invalid_value();
  return device.captures().begin(stream, static_cast<CaptureMode>(mode), std::move(graph),
                                 std::move(dependencies));
}

template <class T>
void give_if_asked(T* out, const std::type_identity_t<T>& value) {
  if (out != nullptr) *out = value;
}

}  // namespace

cudaError_t cudaStreamBeginCapture(cudaStream_t handle, cudaStreamCaptureMode mode) {
  return capture_api(__func__, handle, [&](Device& device, Stream& stream) {
    return begin(device, stream, mode, nullptr, {});
  });
}

cudaError_t cudaStreamBeginCaptureToGraph(cudaStream_t handle, cudaGraph_t graph,
                                          const cudaGraphNode_t* dependencies, const cudaGraphEdgeData* data,
                                          size_t count, cudaStreamCaptureMode mode) {
  return capture_api(__func__, handle, [&](Device& device, Stream& stream) -> ApiResult<> {
    Graph* found = Graph::find(graph);
    const auto edges = edges_to(dependencies, data, count);
    if (found == nullptr || !edges) return invalid_value();
    return begin(device, stream, mode, found->shared_from_this(), *edges);
  });
}

cudaError_t cudaStreamEndCapture(cudaStream_t handle, cudaGraph_t* graph) {
  return capture_api(__func__, handle, [&](Device& device, Stream& stream) -> ApiResult<> {
    give_if_asked(graph, nullptr);
    const auto capture = device.captures().end(stream);
    if (!capture) return capture.error();
    const std::shared_ptr<Graph>& captured = (*capture)->graph;
    if (graph != nullptr && !(*capture)->graph_was_given)
      device.graphs().add_as(captured->handle(), captured);
    give_if_asked(graph, handle_of(captured.get()));
    return {};
  });
}

cudaError_t cudaStreamGetCaptureInfo(cudaStream_t handle, cudaStreamCaptureStatus* status,
                                     unsigned long long* id, cudaGraph_t* graph,
                                     const cudaGraphNode_t** dependencies, const cudaGraphEdgeData** data,
                                     size_t* count) {
  return capture_api(__func__, handle, [&](Device& device, Stream& stream) -> ApiResult<> {
    if (status == nullptr || (data != nullptr && dependencies == nullptr)) return invalid_value();
    const auto found = device.captures().find(stream);
    if (!found) return found.error();
    if (*found == nullptr) return give(status, cudaStreamCaptureStatusNone);
    CapturePoint& point = **found;
    if (point.capture->is_spoiled) return give(status, cudaStreamCaptureStatusInvalidated);

    give_if_asked(id, point.capture->id);
    give_if_asked(graph, handle_of(point.capture->graph.get()));
    give_if_asked(count, point.frontier.size());
    if (dependencies == nullptr) return give(status, cudaStreamCaptureStatusActive);
    auto& lent = point.lent.emplace<LentFrontier>();
    for (const Edge& edge : point.frontier) {
      if (data == nullptr && edge.kind != EdgeKind{}) return Failure{Status::LossyQuery};
      lent.nodes.push_back(handle_of(edge.node));
      lent.data.push_back(edge_data_of(edge.kind));
    }
    *dependencies = lent.nodes.data();
    give_if_asked(data, lent.data.data());
    return give(status, cudaStreamCaptureStatusActive);
  });
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
  return cudaStreamGetCaptureInfo(stream, status);
}

cudaError_t cudaStreamUpdateCaptureDependencies(cudaStream_t handle, cudaGraphNode_t* dependencies,
                                                const cudaGraphEdgeData* data, size_t count, unsigned flags) {
  return capture_api(__func__, handle, [&](Device& device, Stream& stream) -> ApiResult<> {
    const auto edges = edges_to(dependencies, data, count);
    if (!edges || flags > cudaStreamSetCaptureDependencies) return invalid_value();
    return device.captures().depend_on(stream, *edges, flags == cudaStreamSetCaptureDependencies);
  });
}

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  return run_api(__func__, ApiCall::Needs::Device, [&](ApiCall&) -> ApiResult<> {
    if (mode == nullptr || static_cast<unsigned>(*mode) > cudaStreamCaptureModeRelaxed)
      return invalid_value();
    return give(mode, static_cast<cudaStreamCaptureMode>(
                          std::exchange(Captures::thread_mode(), static_cast<CaptureMode>(*mode))));
  });
}
