// The nodes of graphs whose parameters are not laid out as the runtime's: kernels, copies and memsets.
#include <cstring>

#include "runtime/driver/arguments.h"
#include "runtime/driver/copies.h"

using namespace ptxemu::runtime;
using namespace ptxemu::runtime::driver;

namespace {

template <class Parameters>
CUresult with_kernel(ApiName name, const Parameters* it, const auto& body) {
  return forward_handle(name, [&]() -> int {
    if (it == nullptr) return CUDA_ERROR_INVALID_VALUE;
    CUfunction function = it->func;
    if constexpr (requires { it->kern; }) {
      if (function == nullptr) function = reinterpret_cast<CUfunction>(it->kern);
    }
    Arguments arguments;
    if (const int error = arguments.take(function, it->kernelParams, it->extra); error != CUDA_SUCCESS)
      return error;
    const cudaKernelNodeParams translated{function,
                                          {it->gridDimX, it->gridDimY, it->gridDimZ},
                                          {it->blockDimX, it->blockDimY, it->blockDimZ},
                                          it->sharedMemBytes,
                                          arguments.pointers()};
    return body(&translated);
  });
}

template <class Parameters>
CUresult get_kernel(ApiName name, CUgraphNode node, Parameters* out) {
  return forward_handle(name, [&] {
    cudaKernelNodeParams it{};
    cudaFunction_t function = nullptr;
    cudaError_t error = cudaGraphKernelNodeGetParams(node, &it);
    if (error == cudaSuccess) error = cudaGetFuncBySymbol(&function, it.func);
    if (error != cudaSuccess) return error;
    return answer(out, Parameters{function, it.gridDim.x, it.gridDim.y, it.gridDim.z, it.blockDim.x,
                                  it.blockDim.y, it.blockDim.z, it.sharedMemBytes, it.kernelParams});
  });
}

CUresult with_copy(ApiName name, const CUDA_MEMCPY3D* copy, const auto& body) {
  return forward_handle(name, [&]() -> int {
    cudaMemcpy3DParms translated{};
    if (const cudaError_t error = to_runtime(copy, translated); error != cudaSuccess) return error;
    return body(&translated);
  });
}

// The runtime wants zeros where the driver has contexts.
CUresult with_node(ApiName name, CUgraphNodeParams* it, const auto& body) {
  if (it == nullptr) return CUDA_ERROR_INVALID_VALUE;
  cudaGraphNodeParams node{static_cast<cudaGraphNodeType>(it->type)};
  const auto copy_from = [](auto& to, const auto& from) {
    std::memcpy(static_cast<void*>(&to), &from, sizeof to);
  };
  switch (it->type) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
      return with_kernel(name, &it->kernel, [&](const cudaKernelNodeParams* kernel) {
        copy_from(node.kernel, *kernel);
        return body(&node);
      });
    case CU_GRAPH_NODE_TYPE_MEMCPY:
      return with_copy(name, &it->memcpy.copyParams, [&](const cudaMemcpy3DParms* copy) {
        node.memcpy.copyParams = *copy;
        return body(&node);
      });
    case CU_GRAPH_NODE_TYPE_MEMSET: copy_from(node.memset, it->memset); break;
    case CU_GRAPH_NODE_TYPE_CONDITIONAL: copy_from(node.conditional, it->conditional); break;
    case CU_GRAPH_NODE_TYPE_BATCH_MEM_OP:
      return forward_handle(
          name, [] { return not_supported("a graph's batches of memory operations are not supported"); });
    default: copy_from(node.reserved1, it->reserved1);
  }
  const CUresult result = forward_handle(name, [&] { return body(&node); });
  if (it->type == CU_GRAPH_NODE_TYPE_MEM_ALLOC)
    it->alloc.dptr = reinterpret_cast<CUdeviceptr>(node.alloc.dptr);
  if (it->type == CU_GRAPH_NODE_TYPE_CONDITIONAL) it->conditional.phGraph_out = node.conditional.phGraph_out;
  return result;
}

}  // namespace

#undef cuGraphAddKernelNode
#undef cuGraphKernelNodeGetParams
#undef cuGraphKernelNodeSetParams
#undef cuGraphExecKernelNodeSetParams

// CUDA 12 lengthened their parameters.
// NOLINTBEGIN(bugprone-macro-parentheses): one is a type
#define KERNEL_NODES(revision, Parameters)                                                                  \
  extern "C" CUresult cuGraphAddKernelNode##revision(                                                       \
      CUgraphNode* node, CUgraph graph, const CUgraphNode* after, size_t count, const Parameters* kernel) { \
    return with_kernel(__func__, kernel,                                                                    \
                       [&](auto* it) { return cudaGraphAddKernelNode(node, graph, after, count, it); });    \
  }                                                                                                         \
  extern "C" CUresult cuGraphKernelNodeGetParams##revision(CUgraphNode node, Parameters* kernel) {          \
    return get_kernel(__func__, node, kernel);                                                              \
  }                                                                                                         \
  extern "C" CUresult cuGraphKernelNodeSetParams##revision(CUgraphNode node, const Parameters* kernel) {    \
    return with_kernel(__func__, kernel, [&](auto* it) { return cudaGraphKernelNodeSetParams(node, it); }); \
  }                                                                                                         \
  extern "C" CUresult cuGraphExecKernelNodeSetParams##revision(CUgraphExec executable, CUgraphNode node,    \
                                                               const Parameters* kernel) {                  \
    return with_kernel(__func__, kernel,                                                                    \
                       [&](auto* it) { return cudaGraphExecKernelNodeSetParams(executable, node, it); });   \
  }
// NOLINTEND(bugprone-macro-parentheses)

KERNEL_NODES(, CUDA_KERNEL_NODE_PARAMS_v1)
KERNEL_NODES(_v2, CUDA_KERNEL_NODE_PARAMS_v2)

CUresult cuGraphAddMemcpyNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after, size_t count,
                              const CUDA_MEMCPY3D* copy, CUcontext) {
  return with_copy(moves_or_frees(__func__), copy,
                   [&](auto* it) { return cudaGraphAddMemcpyNode(node, graph, after, count, it); });
}

CUresult cuGraphMemcpyNodeGetParams(CUgraphNode node, CUDA_MEMCPY3D* copy) {
  return forward_handle(__func__, [&] {
    cudaMemcpy3DParms it{};
    const cudaError_t error = cudaGraphMemcpyNodeGetParams(node, &it);
    return error != cudaSuccess ? error : to_driver(it, copy);
  });
}

CUresult cuGraphMemcpyNodeSetParams(CUgraphNode node, const CUDA_MEMCPY3D* copy) {
  return with_copy(moves_or_frees(__func__), copy,
                   [&](auto* it) { return cudaGraphMemcpyNodeSetParams(node, it); });
}

CUresult cuGraphExecMemcpyNodeSetParams(CUgraphExec executable, CUgraphNode node, const CUDA_MEMCPY3D* copy,
                                        CUcontext) {
  return with_copy(__func__, copy,
                   [&](auto* it) { return cudaGraphExecMemcpyNodeSetParams(executable, node, it); });
}

CUresult cuGraphAddMemsetNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after, size_t count,
                              const CUDA_MEMSET_NODE_PARAMS* memset, CUcontext) {
  return forward_handle(moves_or_frees(__func__), [&] {
    return cudaGraphAddMemsetNode(node, graph, after, count, as<const cudaMemsetParams>(memset));
  });
}

CUresult cuGraphExecMemsetNodeSetParams(CUgraphExec executable, CUgraphNode node,
                                        const CUDA_MEMSET_NODE_PARAMS* memset, CUcontext) {
  return forward_handle(__func__, [&] {
    return cudaGraphExecMemsetNodeSetParams(executable, node, as<const cudaMemsetParams>(memset));
  });
}

CUresult cuGraphAddNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after,
                        const CUgraphEdgeData* edges, size_t count, CUgraphNodeParams* parameters) {
  return with_node(__func__, parameters, [&](auto* it) {
    return cudaGraphAddNode(node, graph, after, as<const cudaGraphEdgeData>(edges), count, it);
  });
}

CUresult cuGraphNodeSetParams(CUgraphNode node, CUgraphNodeParams* parameters) {
  return with_node(__func__, parameters, [&](auto* it) { return cudaGraphNodeSetParams(node, it); });
}

CUresult cuGraphExecNodeSetParams(CUgraphExec executable, CUgraphNode node, CUgraphNodeParams* parameters) {
  return with_node(__func__, parameters,
                   [&](auto* it) { return cudaGraphExecNodeSetParams(executable, node, it); });
}

CUresult cuGraphConditionalHandleCreate(CUgraphConditionalHandle* handle, CUgraph graph, CUcontext,
                                        unsigned initial, unsigned flags) {
  return forward_handle(__func__, [&] {
    return cudaGraphConditionalHandleCreate(as<cudaGraphConditionalHandle>(handle), graph, initial, flags);
  });
}
