// What the entry points that copy share.
#pragma once

#include "runtime/core/transfers.h"
#include "runtime/cudart/api.h"

namespace ptxemu::runtime {

// How a call is ordered: in which stream, and whether its name ends in Async.
struct Ordering {
  Call call = Call::Synchronous;
  cudaStream_t stream = nullptr;
};

inline Ordering async(cudaStream_t stream) { return {Call::Asynchronous, stream}; }

inline Strided strided(const void* pointer, size_t row_pitch = 0, size_t slice_pitch = 0) {
  return {raw(address_of(pointer)), row_pitch, slice_pitch};
}

inline Strided strided(const cudaPitchedPtr& box, const cudaPos& corner = {}) {
  const size_t slice_pitch = box.pitch * box.ysize;
  const size_t offset = corner.z * slice_pitch + corner.y * box.pitch + corner.x;
  return {raw(address_of(box.ptr)) + offset, box.pitch, slice_pitch};
}

// A synchronous call blocks if its context or its memory is set to.
Call settle_call(ApiCall& call, const Stream& stream, Call given, std::initializer_list<Strided> sides);

// One side of a 3D copy, unless its corner pushes it over the end of a row or a slice.
ApiResult<Strided> place_box(cudaPitchedPtr box, const cudaPos& corner, const Extent& extent);

ApiResult<> submit_copy(ApiCall& call, const Strided& to, const Strided& from, const Extent& extent,
                        cudaMemcpyKind kind, Ordering ordering);
// Checks the pitches too.
ApiResult<> submit_box_copy(ApiCall& call, const Strided& to, const Strided& from, const Extent& extent,
                            cudaMemcpyKind kind, Ordering ordering);
// For a box with an array on either side.
ApiResult<> submit_array_copy(ApiCall& call, const cudaMemcpy3DParms& box, Ordering ordering);

}  // namespace ptxemu::runtime
