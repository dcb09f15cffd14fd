// Copy and memset nodes. Each means what the same call would on a capturing stream, and is made that way.
#include "runtime/core/transfers.h"
#include "runtime/cudart/graph/api.h"

using namespace ptxemu;
using namespace ptxemu::runtime;

namespace {

// The graphs' mutex keeps two of these from being captured at once.
constexpr uint64_t kScratchStream = UINT64_MAX;

ApiResult<NodeContent> capture_one(ApiCall& call, const std::function<ApiResult<>(Stream&)>& enqueue) {
  Device& device = call.device();
  const auto stream =
      std::make_shared<Stream>(Stream{kScratchStream, Stream::Kind::NonBlocking, 0, &ApiCall::context()});
  if (auto began = device.captures().begin(*stream, CaptureMode::Relaxed, nullptr, {}); !began)
    return began.error();
  device.streams().add(stream);
  const ApiResult<> queued = enqueue(*stream);
  device.streams().remove(stream.get());
  const auto capture = device.captures().end(*stream);
  if (!queued) return queued.error();
  if (!capture || (*capture)->graph->nodes().size() != 1) return invalid_value();
  return (*capture)->graph->nodes()[0]->content;
}

Describe describe_call(std::function<cudaError_t(cudaStream_t)> copy) {
  return [copy = std::move(copy)](ApiCall& call, Graph&, const Node*) {
    return capture_one(call, [&](Stream& stream) {
      const cudaError_t error = copy(reinterpret_cast<cudaStream_t>(&stream));
      return error == cudaSuccess ? ApiResult<>{} : explained({static_cast<Status>(error)});
    });
  };
}

Describe describe_1d(void* to, const void* from, size_t bytes, cudaMemcpyKind kind) {
  return describe_call([=](cudaStream_t stream) { return cudaMemcpyAsync(to, from, bytes, kind, stream); });
}

Describe describe_to_symbol(const void* symbol, const void* from, size_t bytes, size_t offset,
                            cudaMemcpyKind kind) {
  return describe_call([=](cudaStream_t stream) {
    return cudaMemcpyToSymbolAsync(symbol, from, bytes, offset, kind, stream);
  });
}

Describe describe_from_symbol(void* to, const void* symbol, size_t bytes, size_t offset,
                              cudaMemcpyKind kind) {
  return describe_call([=](cudaStream_t stream) {
    return cudaMemcpyFromSymbolAsync(to, symbol, bytes, offset, kind, stream);
  });
}

cudaPitchedPtr box_of(const Strided& side, const Extent& extent) {
  const uint64_t pitch = std::max(side.row_pitch, extent.row_bytes);
  return {pointer_to(DeviceAddress{side.address}), pitch, extent.row_bytes,
          std::max(side.slice_pitch / pitch, extent.rows)};
}

cudaMemcpy3DParms parameters_of(const CopyAction& action) {
  const auto& [to, from, extent, call] = action.copy;
  const auto [to_device, from_device, between_hosts] = action.direction;
  const cudaMemcpyKind to_host = between_hosts ? cudaMemcpyHostToHost : cudaMemcpyDefault;
  const cudaMemcpyKind from_host = to_device ? cudaMemcpyHostToDevice : to_host;
  return {.srcPtr = box_of(from, extent),
          .dstPtr = box_of(to, extent),
          .extent = {extent.row_bytes, extent.rows, extent.slices},
          .kind = !from_device ? from_host
                  : to_device  ? cudaMemcpyDeviceToDevice
                               : cudaMemcpyDeviceToHost};
}

}  // namespace

Describe ptxemu::runtime::describe_copy(const cudaMemcpy3DParms* parameters) {
  return [parameters](ApiCall& call, Graph& graph, const Node* node) {
    const auto copy = [&](cudaStream_t stream) { return cudaMemcpy3DAsync(parameters, stream); };
    ApiResult<NodeContent> content = describe_call(copy)(call, graph, node);
    if (content) content->as_given = *parameters;
    return content;
  };
}

Describe ptxemu::runtime::describe_memset(const cudaMemsetParams* given) {
  return [given](ApiCall& call, Graph&, const Node*) -> ApiResult<NodeContent> {
    if (given == nullptr || (given->elementSize != 1 && given->elementSize != 2 && given->elementSize != 4))
      return invalid_value();
    const uint64_t address = raw(address_of(given->dst));
    const uint64_t row_bytes = given->width * given->elementSize;
    if (row_bytes / given->elementSize != given->width || address % given->elementSize != 0 ||
        (given->height > 1 && given->pitch < row_bytes)) {
      return invalid_value();
    }
    const Memset memset{{address, given->pitch},
                        {row_bytes, given->height},
                        given->value,
                        static_cast<uint8_t>(given->elementSize),
                        call.record()};
    if (auto valid = call.check_healthy(); !valid) return valid.error();
    if (auto valid = is_empty(memset.extent) ? ApiResult<>{} : check_memset(call.device(), memset); !valid)
      return valid.error();
    return capture_one(
        call, [&](Stream& stream) { return set(call.device(), stream, memset, Call::Asynchronous); });
  };
}

cudaError_t cudaGraphAddMemcpyNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                   const cudaGraphNode_t* dependencies, size_t count,
                                   const cudaMemcpy3DParms* parameters) {
  return add_node(moves_or_frees(__func__), {node, graph, dependencies, count}, describe_copy(parameters));
}

cudaError_t cudaGraphMemcpyNodeSetParams(cudaGraphNode_t node, const cudaMemcpy3DParms* parameters) {
  return set_node(moves_or_frees(__func__), node, describe_copy(parameters));
}

cudaError_t cudaGraphExecMemcpyNodeSetParams(cudaGraphExec_t executable, cudaGraphNode_t node,
                                             const cudaMemcpy3DParms* parameters) {
  return set_exec_node(__func__, executable, node, describe_copy(parameters));
}

cudaError_t cudaGraphMemcpyNodeGetParams(cudaGraphNode_t handle, cudaMemcpy3DParms* parameters) {
  return action_api<CopyAction>(__func__, handle, [&](ApiCall&, Node& node, CopyAction& action) {
    const auto* given = std::any_cast<cudaMemcpy3DParms>(&node.content.as_given);
    return give(parameters, given != nullptr ? *given : parameters_of(action));
  });
}

cudaError_t cudaGraphAddMemcpyNode1D(cudaGraphNode_t* node, cudaGraph_t graph,
                                     const cudaGraphNode_t* dependencies, size_t count, void* to,
                                     const void* from, size_t bytes, cudaMemcpyKind kind) {
  return add_node(moves_or_frees(__func__), {node, graph, dependencies, count},
                  describe_1d(to, from, bytes, kind));
}

cudaError_t cudaGraphMemcpyNodeSetParams1D(cudaGraphNode_t node, void* to, const void* from, size_t bytes,
                                           cudaMemcpyKind kind) {
  return set_node(moves_or_frees(__func__), node, describe_1d(to, from, bytes, kind));
}

cudaError_t cudaGraphExecMemcpyNodeSetParams1D(cudaGraphExec_t executable, cudaGraphNode_t node, void* to,
                                               const void* from, size_t bytes, cudaMemcpyKind kind) {
  return set_exec_node(__func__, executable, node, describe_1d(to, from, bytes, kind));
}

cudaError_t cudaGraphAddMemcpyNodeToSymbol(cudaGraphNode_t* node, cudaGraph_t graph,
                                           const cudaGraphNode_t* dependencies, size_t count,
                                           const void* symbol, const void* from, size_t bytes, size_t offset,
                                           cudaMemcpyKind kind) {
  return add_node(moves_or_frees(__func__), {node, graph, dependencies, count},
                  describe_to_symbol(symbol, from, bytes, offset, kind));
}

cudaError_t cudaGraphMemcpyNodeSetParamsToSymbol(cudaGraphNode_t node, const void* symbol, const void* from,
                                                 size_t bytes, size_t offset, cudaMemcpyKind kind) {
  return set_node(moves_or_frees(__func__), node, describe_to_symbol(symbol, from, bytes, offset, kind));
}

cudaError_t cudaGraphExecMemcpyNodeSetParamsToSymbol(cudaGraphExec_t executable, cudaGraphNode_t node,
                                                     const void* symbol, const void* from, size_t bytes,
                                                     size_t offset, cudaMemcpyKind kind) {
  return set_exec_node(__func__, executable, node, describe_to_symbol(symbol, from, bytes, offset, kind));
}

cudaError_t cudaGraphAddMemcpyNodeFromSymbol(cudaGraphNode_t* node, cudaGraph_t graph,
                                             const cudaGraphNode_t* dependencies, size_t count, void* to,
                                             const void* symbol, size_t bytes, size_t offset,
                                             cudaMemcpyKind kind) {
  return add_node(moves_or_frees(__func__), {node, graph, dependencies, count},
                  describe_from_symbol(to, symbol, bytes, offset, kind));
}

cudaError_t cudaGraphMemcpyNodeSetParamsFromSymbol(cudaGraphNode_t node, void* to, const void* symbol,
                                                   size_t bytes, size_t offset, cudaMemcpyKind kind) {
  return set_node(moves_or_frees(__func__), node, describe_from_symbol(to, symbol, bytes, offset, kind));
}

cudaError_t cudaGraphExecMemcpyNodeSetParamsFromSymbol(cudaGraphExec_t executable, cudaGraphNode_t node,
                                                       void* to, const void* symbol, size_t bytes,
                                                       size_t offset, cudaMemcpyKind kind) {
  return set_exec_node(__func__, executable, node, describe_from_symbol(to, symbol, bytes, offset, kind));
}

cudaError_t cudaGraphAddMemsetNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                   const cudaGraphNode_t* dependencies, size_t count,
                                   const cudaMemsetParams* parameters) {
  return add_node(moves_or_frees(__func__), {node, graph, dependencies, count}, describe_memset(parameters));
}

cudaError_t cudaGraphMemsetNodeSetParams(cudaGraphNode_t node, const cudaMemsetParams* parameters) {
  return set_node(moves_or_frees(__func__), node, describe_memset(parameters));
}

cudaError_t cudaGraphExecMemsetNodeSetParams(cudaGraphExec_t executable, cudaGraphNode_t node,
                                             const cudaMemsetParams* parameters) {
  return set_exec_node(__func__, executable, node, describe_memset(parameters));
}

cudaError_t cudaGraphMemsetNodeGetParams(cudaGraphNode_t handle, cudaMemsetParams* parameters) {
  return action_api<Memset>(__func__, handle, [&](ApiCall&, Node&, Memset& memset) {
    return give(parameters,
                {pointer_to(DeviceAddress{memset.to.address}), memset.to.row_pitch, memset.value,
                 memset.value_bytes, memset.extent.row_bytes / memset.value_bytes, memset.extent.rows});
  });
}
