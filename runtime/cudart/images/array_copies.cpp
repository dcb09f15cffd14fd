// Copies to, from and between arrays.
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
#include "runtime/cudart/copying.h"
#include "runtime/cudart/images/formats.h"
#include "support/bits.h"

using namespace ptxemu;
using namespace ptxemu::runtime;

namespace {

// One side of a copy of one or two dimensions.
struct ArrayOrMemory {
  bool is_array = false;
  const void* start = nullptr;
  size_t pitch = 0;
  size_t byte = 0;
  size_t row = 0;
};

ArrayOrMemory in_array(cudaArray_const_t array, size_t byte, size_t row) {
  return {true, array, 0, byte, row};
}
ArrayOrMemory in_memory(const void* start, size_t pitch = 0) { return {false, start, pitch}; }

enum class Rows : uint8_t { Apart, RunOn };

ApiResult<Strided> place_of(ApiCall& call, const ArrayOrMemory& side, const Extent& extent, Rows rows) {
  if (!side.is_array) {
    const size_t pitch = side.pitch == 0 && extent.rows == 1 ? extent.row_bytes : side.pitch;
    return strided(side.start, pitch, pitch * extent.rows);
  }
  const auto found = images().array(side.start, call.record());
  if (!found) return found.error();
  const Array& array = **found;
  if (rows == Rows::Apart) return images().place(array, {side.byte, side.row, 0}, extent, call.record());

  // Rows have no padding, so a copy that runs on from one to the next is a plain one.
  const uint64_t pitch = array.level.row_pitch;
  const Extent covered{pitch,
                       extent.row_bytes / pitch + (extent.row_bytes % pitch + side.byte + pitch - 1) / pitch};
  const auto first_row =
      images().place(array, {side.byte < pitch ? 0 : side.byte, side.row, 0}, covered, call.record());
  if (!first_row) return first_row.error();
  return Strided{first_row->address + side.byte, extent.row_bytes, extent.row_bytes};
}

cudaError_t copy_flat(const char* name, const ArrayOrMemory& to, const ArrayOrMemory& from,
                      const Extent& extent, Rows rows, cudaMemcpyKind kind, Ordering ordering) {
  return device_api(moves_or_frees(name), [&](ApiCall& call) -> ApiResult<> {
    const bool to_host = kind == cudaMemcpyDeviceToHost || kind == cudaMemcpyHostToHost;
    const bool from_host = kind == cudaMemcpyHostToDevice || kind == cudaMemcpyHostToHost;
    if (is_empty(extent)) return {};
    const auto target = place_of(call, to, extent, rows);
    if (!target) return target.error();
    const auto refuse = [&](const Failure& failure) {
      return refuse_transfer(call.device(), call.record(), target->address, failure);
    };
    if ((to.is_array && to_host) || (from.is_array && from_host))
      return refuse({Status::InvalidDirection, "an array is on the device"});
    const auto source = place_of(call, from, extent, rows);
    if (!source) return refuse(source.error());
    return rows == Rows::RunOn ? submit_copy(call, *target, *source, extent, kind, ordering)
                               : submit_box_copy(call, *target, *source, extent, kind, ordering);
  });
}

uint64_t elements_in(uint64_t texels, const texture::Format& format) {
  return align_up(std::min<uint64_t>(texels, uint64_t{1} << 48), format.element_side()) /
         format.element_side();
}

// One side of a 3D copy. The corner counts an array's texels, and memory's bytes.
ApiResult<Strided> place_of(ApiCall& call, const Array* array, const cudaPitchedPtr& memory,
                            const cudaPos& corner, const Extent& extent) {
  if (array == nullptr) {
    if (extent.row_bytes > memory.pitch)
      return invalid_value(
          "its rows are longer than their pitch; the extent counts an array's texels, not bytes");
    return place_box(memory, corner, extent);
  }
  if (memory.ptr != nullptr) return invalid_value("one side names both an array and a pointer");
  const texture::Format& format = array->request.format;
  const uint64_t column = std::min<uint64_t>(corner.x, UINT32_MAX) / format.element_side();
  return images().place(*array, {column * format.element_bytes(), corner.y / format.element_side(), corner.z},
                        extent, call.record());
}

// One side of a copy in a batch, as cudaMemcpy3D would take it.
void translate(const cudaMemcpy3DOperand& side, const cudaExtent& extent, const texture::Format& format,
               cudaArray_t& array, cudaPos& corner, cudaPitchedPtr& memory) {
  if (side.type == cudaMemcpyOperandTypeArray) {
    array = side.op.array.array;
    corner = {side.op.array.offset.x, side.op.array.offset.y, side.op.array.offset.z};
    return;
  }
  const auto& [start, row_length, layer_height, hint] = side.op.ptr;
  const size_t pitch =
      elements_in(row_length != 0 ? row_length : extent.width, format) * format.element_bytes();
  memory = {start, pitch, pitch, elements_in(layer_height != 0 ? layer_height : extent.height, format)};
}

ApiResult<> submit_batched(ApiCall& call, const cudaMemcpy3DBatchOp& copy, cudaStream_t stream) {
  texture::Format format;  // of bytes, unless a side is an array
  for (const cudaMemcpy3DOperand* side : {&copy.src, &copy.dst}) {
    if (side->type == cudaMemcpyOperandTypePointer) continue;
    if (side->type != cudaMemcpyOperandTypeArray) return invalid_value();
    const auto array = images().array(side->op.array.array, call.record());
    if (!array) return array.error();
    format = (*array)->request.format;
  }
  cudaMemcpy3DParms box{.extent = copy.extent, .kind = cudaMemcpyDefault};
  translate(copy.src, copy.extent, format, box.srcArray, box.srcPos, box.srcPtr);
  translate(copy.dst, copy.extent, format, box.dstArray, box.dstPos, box.dstPtr);
  if (box.srcArray != nullptr || box.dstArray != nullptr) return submit_array_copy(call, box, async(stream));
  return submit_box_copy(call, strided(box.dstPtr), strided(box.srcPtr),
                         {box.extent.width, box.extent.height, box.extent.depth}, box.kind, async(stream));
}

}  // namespace

ApiResult<> runtime::submit_array_copy(ApiCall& call, const cudaMemcpy3DParms& box, Ordering ordering) {
  std::shared_ptr<Array> arrays[2];
  for (const int i : {0, 1}) {
    const cudaArray_const_t handle = i == 0 ? box.dstArray : box.srcArray;
    if (handle == nullptr) continue;
    const auto found = images().array(handle, call.record());
    if (!found) return found.error();
    arrays[i] = *found;
  }
  const auto& [to, from] = arrays;
  const texture::Format& format = (to ? to : from)->request.format;
  if (to && from && from->request.format.element_bytes() != format.element_bytes())
    return invalid_value("its arrays' texels differ in size");

  const Extent extent{elements_in(box.extent.width, format) * format.element_bytes(),
                      elements_in(box.extent.height, format), box.extent.depth};
  if (is_empty(extent))
    return submit_copy(call, to ? to->at(0, 0, 0) : strided(box.dstPtr), {}, extent, box.kind, ordering);
  const auto target = place_of(call, to.get(), box.dstPtr, box.dstPos, extent);
  if (!target) return target.error();
  const auto source = place_of(call, from.get(), box.srcPtr, box.srcPos, extent);
  if (!source) return refuse_transfer(call.device(), call.record(), target->address, source.error());
  return submit_box_copy(call, *target, *source, extent, box.kind, ordering);
}

cudaError_t cudaMemcpy2DToArray(cudaArray_t to, size_t byte, size_t row, const void* from, size_t pitch,
                                size_t row_bytes, size_t rows, cudaMemcpyKind kind) {
  return copy_flat(__func__, in_array(to, byte, row), in_memory(from, pitch), {row_bytes, rows}, Rows::Apart,
                   kind, {});
}

cudaError_t cudaMemcpy2DToArrayAsync(cudaArray_t to, size_t byte, size_t row, const void* from, size_t pitch,
                                     size_t row_bytes, size_t rows, cudaMemcpyKind kind,
                                     cudaStream_t stream) {
  return copy_flat(__func__, in_array(to, byte, row), in_memory(from, pitch), {row_bytes, rows}, Rows::Apart,
                   kind, async(stream));
}

cudaError_t cudaMemcpy2DFromArray(void* to, size_t pitch, cudaArray_const_t from, size_t byte, size_t row,
                                  size_t row_bytes, size_t rows, cudaMemcpyKind kind) {
  return copy_flat(__func__, in_memory(to, pitch), in_array(from, byte, row), {row_bytes, rows}, Rows::Apart,
                   kind, {});
}

cudaError_t cudaMemcpy2DFromArrayAsync(void* to, size_t pitch, cudaArray_const_t from, size_t byte,
                                       size_t row, size_t row_bytes, size_t rows, cudaMemcpyKind kind,
                                       cudaStream_t stream) {
  return copy_flat(__func__, in_memory(to, pitch), in_array(from, byte, row), {row_bytes, rows}, Rows::Apart,
                   kind, async(stream));
}

cudaError_t cudaMemcpy2DArrayToArray(cudaArray_t to, size_t to_byte, size_t to_row, cudaArray_const_t from,
                                     size_t from_byte, size_t from_row, size_t row_bytes, size_t rows,
                                     cudaMemcpyKind kind) {
  return copy_flat(__func__, in_array(to, to_byte, to_row), in_array(from, from_byte, from_row),
                   {row_bytes, rows}, Rows::Apart, kind, {});
}

cudaError_t cudaMemcpyToArray(cudaArray_t to, size_t byte, size_t row, const void* from, size_t bytes,
                              cudaMemcpyKind kind) {
  return copy_flat(__func__, in_array(to, byte, row), in_memory(from), {bytes}, Rows::RunOn, kind, {});
}

cudaError_t cudaMemcpyToArrayAsync(cudaArray_t to, size_t byte, size_t row, const void* from, size_t bytes,
                                   cudaMemcpyKind kind, cudaStream_t stream) {
  return copy_flat(__func__, in_array(to, byte, row), in_memory(from), {bytes}, Rows::RunOn, kind,
                   async(stream));
}

cudaError_t cudaMemcpyFromArray(void* to, cudaArray_const_t from, size_t byte, size_t row, size_t bytes,
                                cudaMemcpyKind kind) {
  return copy_flat(__func__, in_memory(to), in_array(from, byte, row), {bytes}, Rows::RunOn, kind, {});
}

cudaError_t cudaMemcpyFromArrayAsync(void* to, cudaArray_const_t from, size_t byte, size_t row, size_t bytes,
                                     cudaMemcpyKind kind, cudaStream_t stream) {
  return copy_flat(__func__, in_memory(to), in_array(from, byte, row), {bytes}, Rows::RunOn, kind,
                   async(stream));
}

cudaError_t cudaMemcpyArrayToArray(cudaArray_t to, size_t to_byte, size_t to_row, cudaArray_const_t from,
                                   size_t from_byte, size_t from_row, size_t bytes, cudaMemcpyKind kind) {
  return copy_flat(__func__, in_array(to, to_byte, to_row), in_array(from, from_byte, from_row), {bytes},
                   Rows::RunOn, kind, {});
}

cudaError_t cudaMemcpy3DBatchAsync(size_t count, cudaMemcpy3DBatchOp* copies, unsigned long long flags,
                                   cudaStream_t stream) {
  return device_api(moves_or_frees(__func__), [&](ApiCall& call) -> ApiResult<> {
    if (count == 0 || copies == nullptr || flags != 0 || stream == nullptr || stream == cudaStreamLegacy)
      return invalid_value();
    for (const cudaMemcpy3DBatchOp& copy : std::span(copies, count)) {
      if (auto submitted = submit_batched(call, copy, stream); !submitted) return submitted;
    }
    return {};
  });
}
