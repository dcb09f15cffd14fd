// Copies and memsets of one, two and three dimensions, and the variables that copies can name.
#include <fmt/core.h>

#include "runtime/core/process.h"
#include "runtime/cudart/copying.h"

using namespace ptxemu;
using namespace ptxemu::runtime;

namespace {

// An H200 blames the pitch only where it steps by it.
ApiResult<> check_pitches(const Strided& side, const Extent& extent) {
  if (extent.rows == 1 && extent.slices == 1 && side.row_pitch == 0) return {};
  if (extent.row_bytes > side.row_pitch || (extent.rows > 1 && side.row_pitch > kMaxPitch)) {
    return Failure{
        extent.rows > 1 || extent.slices > 1 ? Status::InvalidPitch : Status::InvalidValue,
        fmt::format("rows of {} bytes cannot have a pitch of {}", extent.row_bytes, side.row_pitch)};
  }
  if (extent.rows > side.slice_pitch / side.row_pitch) {
    return Failure{
        extent.slices > 1 ? Status::InvalidPitch : Status::InvalidValue,
        fmt::format("{} rows do not fit in a slice of {}", extent.rows, side.slice_pitch / side.row_pitch)};
  }
  return {};
}

}  // namespace

ApiResult<Strided> runtime::place_box(cudaPitchedPtr box, const cudaPos& corner, const Extent& extent) {
  if (is_empty(extent)) return strided(box, corner);
  if (box.ysize == 0 && corner.z == 0 && extent.slices == 1) box.ysize = corner.y + extent.rows;
  if (corner.x != 0 && corner.x + extent.row_bytes > box.pitch) {
    return invalid_value(fmt::format("rows of {} bytes from byte {} do not fit a pitch of {}",
                                     extent.row_bytes, corner.x, box.pitch));
  }
  if (corner.y != 0 && corner.y + extent.rows > box.ysize) {
    return invalid_value(
        fmt::format("{} rows from row {} do not fit in a slice of {}", extent.rows, corner.y, box.ysize));
  }
  return strided(box, corner);
}

Call runtime::settle_call(ApiCall& call, const Stream& stream, Call given,
                          std::initializer_list<Strided> sides) {
  if (given != Call::Synchronous) return given;
  bool blocks = (ApiCall::context().flags & DriverContext::kSyncsTransfers) != 0;
  for (const Strided& side : sides) {
    const AllocationRef allocation = call.memory().find(DeviceAddress{side.address});
    if (!allocation) continue;
    blocks |= call.allocator().is_synchronous(*allocation);
    // It takes its turn in the context that the memory belongs to as well.
    DriverContext* owner =
        DriverContexts::get().has_several() ? call.allocator().context_of(*allocation) : nullptr;
    if (owner == nullptr || owner == stream.context) continue;
    Scheduler& scheduler = call.device().scheduler();
    scheduler.wait(scheduler.outstanding(*call.device().legacy_stream(*owner)));
    blocks = true;
  }
  return blocks ? Call::Blocking : given;
}

ApiResult<> runtime::submit_copy(ApiCall& call, const Strided& to, const Strided& from, const Extent& extent,
                                 cudaMemcpyKind kind, Ordering ordering) {
  if (static_cast<unsigned>(kind) > cudaMemcpyDefault)
    return Failure{Status::InvalidDirection, "there is no such cudaMemcpyKind"};
  const auto stream = call.stream(ordering.stream);
  if (!stream) return refuse_transfer(call.device(), call.record(), to.address, stream.error());
  const Direction direction{.to_device = kind == cudaMemcpyHostToDevice || kind == cudaMemcpyDeviceToDevice,
                            .from_device = kind == cudaMemcpyDeviceToHost || kind == cudaMemcpyDeviceToDevice,
                            .between_hosts = kind == cudaMemcpyHostToHost};
  return copy(call.device(), **stream, {to, from, extent, call.record()}, direction,
              settle_call(call, **stream, ordering.call, {to, from}));
}

ApiResult<> runtime::submit_box_copy(ApiCall& call, const Strided& to, const Strided& from,
                                     const Extent& extent, cudaMemcpyKind kind, Ordering ordering) {
  if (is_empty(extent)) return {};
  for (const Strided& side : {to, from}) {
    if (const auto valid = check_pitches(side, extent); !valid) {
      return refuse_transfer(call.device(), call.record(), to.address, valid.error());
    }
  }
  return submit_copy(call, to, from, extent, kind, ordering);
}

namespace {

cudaError_t copy_1d(const char* name, void* to, const void* from, size_t bytes, cudaMemcpyKind kind,
                    Ordering ordering) {
  return sized_api(moves_or_frees(name), bytes == 0, [&](ApiCall& call) {
    return submit_copy(call, strided(to), strided(from), {bytes}, kind, ordering);
  });
}

cudaError_t copy_2d(const char* name, void* to, size_t to_pitch, const void* from, size_t from_pitch,
                    const Extent& extent, cudaMemcpyKind kind, Ordering ordering) {
  return sized_api(moves_or_frees(name), is_empty(extent), [&](ApiCall& call) {
    return submit_box_copy(call, strided(to, to_pitch, to_pitch * extent.rows),
                           strided(from, from_pitch, from_pitch * extent.rows), extent, kind, ordering);
  });
}

cudaError_t copy_3d(const char* name, const cudaMemcpy3DParms* box, Ordering ordering) {
  return device_api(moves_or_frees(name), [&](ApiCall& call) -> ApiResult<> {
    if (box == nullptr) return invalid_value();
    if (box->srcArray != nullptr || box->dstArray != nullptr) return submit_array_copy(call, *box, ordering);
    const Extent extent{box->extent.width, box->extent.height, box->extent.depth};
    const auto to = place_box(box->dstPtr, box->dstPos, extent);
    const auto from = place_box(box->srcPtr, box->srcPos, extent);
    if (to && from) return submit_box_copy(call, *to, *from, extent, box->kind, ordering);
    return refuse_transfer(call.device(), call.record(), strided(box->dstPtr).address,
                           to ? from.error() : to.error());
  });
}

cudaError_t copy_peer(const char* name, void* to, const void* from, size_t bytes, bool devices_exist,
                      Ordering ordering) {
  return sized_api(moves_or_frees(name), bytes == 0, [&](ApiCall& call) -> ApiResult<> {
    if (bytes == 0) return {};
    if (!devices_exist) return Failure{Status::InvalidDevice, "there is only device 0"};
    if (const auto stream = call.stream(ordering.stream)) {
      if (auto allowed = call.device().captures().check_not_capturing(**stream); !allowed) return allowed;
    }
    return submit_copy(call, strided(to), strided(from), {bytes}, cudaMemcpyDeviceToDevice, ordering);
  });
}

cudaError_t copy_3d_peer(const char* name, const cudaMemcpy3DPeerParms* box, Ordering ordering) {
  if (box == nullptr) return copy_3d(name, nullptr, ordering);
  if (box->srcDevice != 0 || box->dstDevice != 0)
    return api(moves_or_frees(name), [](ApiCall&) { return Failure{Status::InvalidDevice}; });
  const cudaMemcpy3DParms within{box->srcArray, box->srcPos, box->srcPtr, box->dstArray,
                                 box->dstPos,   box->dstPtr, box->extent, cudaMemcpyDeviceToDevice};
  return copy_3d(name, &within, ordering);
}

cudaError_t set_box(const char* name, const Strided& to, int value, const Extent& extent, Ordering ordering) {
  return sized_api(moves_or_frees(name), is_empty(extent), [&](ApiCall& call) -> ApiResult<> {
    const auto refuse = [&](const Failure& failure) {
      return refuse_transfer(call.device(), call.record(), to.address, failure);
    };
    const auto stream = call.stream(ordering.stream);
    if (!stream) return is_empty(extent) ? ApiResult<>{} : refuse(stream.error());
    if (!is_empty(extent) && (extent.rows > 1 || extent.slices > 1)) {
      if (const auto valid = check_pitches(to, extent); !valid)
        return refuse(invalid_value(valid.error().reason));
    }
    return set(call.device(), **stream, {to, extent, static_cast<uint8_t>(value), 1, call.record()},
               settle_call(call, **stream, ordering.call, {to}));
  });
}

ApiResult<AllocationRef> find_variable(ApiCall& call, const void* host_variable) {
  AllocationRef variable;
  if (const auto symbol = Process::get().modules().symbol(host_variable)) {
    const auto module = symbol->module->load(call.device().emulator(), call.record());
    if (!module) return module.error();
    variable = (*module)->variable(symbol->name);
  } else if (AllocationRef managed = call.memory().find(address_of(host_variable))) {
    const bool is_variable = managed->kind == MemoryKind::Managed && !managed->name.empty();
    if (is_variable && managed->start == address_of(host_variable)) variable = std::move(managed);
  }
  if (variable) return variable;
  return Failure{Status::InvalidSymbol,
                 "the symbol is no __device__ or __constant__ variable; pass the variable itself, not its "
                 "address or its name"};
}

// `own_kind` is the direction that the call's name stands for.
cudaError_t copy_symbol(const char* name, const void* symbol, size_t offset, const void* other, size_t bytes,
                        cudaMemcpyKind kind, cudaMemcpyKind own_kind, Ordering ordering) {
  if (bytes == 0) return cudaSuccess;
  return device_api(moves_or_frees(name), [&](ApiCall& call) -> ApiResult<> {
    const auto variable = find_variable(call, symbol);
    if (!variable) return variable.error();
    if (kind != own_kind && kind != cudaMemcpyDeviceToDevice && kind != cudaMemcpyDefault)
      return Failure{Status::InvalidDirection, "its cudaMemcpyKind puts the variable on the host"};
    if (offset > (*variable)->bytes)
      return invalid_value(
          fmt::format("its offset is {}, in a variable of {} bytes", offset, (*variable)->bytes));
    Strided to{raw((*variable)->start + offset)};
    Strided from = strided(other);
    if (own_kind == cudaMemcpyDeviceToHost) std::swap(to, from);
    return submit_copy(call, to, from, {bytes}, kind, ordering);
  });
}

}  // namespace

cudaError_t cudaMemcpy(void* to, const void* from, size_t bytes, cudaMemcpyKind kind) {
  return copy_1d(__func__, to, from, bytes, kind, {});
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  return copy_1d(__func__, to, from, bytes, kind, async(stream));
}

cudaError_t cudaMemcpyPeer(void* to, int to_device, const void* from, int from_device, size_t bytes) {
  return copy_peer(__func__, to, from, bytes, to_device == 0 && from_device == 0, {});
}

cudaError_t cudaMemcpyPeerAsync(void* to, int to_device, const void* from, int from_device, size_t bytes,
                                cudaStream_t stream) {
  return copy_peer(__func__, to, from, bytes, to_device == 0 && from_device == 0, async(stream));
}

cudaError_t cudaMemcpy2D(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t row_bytes,
                         size_t rows, cudaMemcpyKind kind) {
  return copy_2d(__func__, to, to_pitch, from, from_pitch, {row_bytes, rows}, kind, {});
}

cudaError_t cudaMemcpy2DAsync(void* to, size_t to_pitch, const void* from, size_t from_pitch,
                              size_t row_bytes, size_t rows, cudaMemcpyKind kind, cudaStream_t stream) {
  return copy_2d(__func__, to, to_pitch, from, from_pitch, {row_bytes, rows}, kind, async(stream));
}

cudaError_t cudaMemcpy3D(const cudaMemcpy3DParms* box) { return copy_3d(__func__, box, {}); }

cudaError_t cudaMemcpy3DAsync(const cudaMemcpy3DParms* box, cudaStream_t stream) {
  return copy_3d(__func__, box, async(stream));
}

cudaError_t cudaMemcpy3DPeer(const cudaMemcpy3DPeerParms* box) { return copy_3d_peer(__func__, box, {}); }

cudaError_t cudaMemcpy3DPeerAsync(const cudaMemcpy3DPeerParms* box, cudaStream_t stream) {
  return copy_3d_peer(__func__, box, async(stream));
}

cudaError_t cudaMemset(void* to, int value, size_t bytes) {
  return set_box(__func__, strided(to), value, {bytes}, {});
}

cudaError_t cudaMemsetAsync(void* to, int value, size_t bytes, cudaStream_t stream) {
  return set_box(__func__, strided(to), value, {bytes}, async(stream));
}

cudaError_t cudaMemset2D(void* to, size_t pitch, int value, size_t row_bytes, size_t rows) {
  return set_box(__func__, strided(to, pitch, pitch * rows), value, {row_bytes, rows}, {});
}

cudaError_t cudaMemset2DAsync(void* to, size_t pitch, int value, size_t row_bytes, size_t rows,
                              cudaStream_t stream) {
  return set_box(__func__, strided(to, pitch, pitch * rows), value, {row_bytes, rows}, async(stream));
}

cudaError_t cudaMemset3D(cudaPitchedPtr to, int value, cudaExtent extent) {
  return set_box(__func__, strided(to), value, {extent.width, extent.height, extent.depth}, {});
}

cudaError_t cudaMemset3DAsync(cudaPitchedPtr to, int value, cudaExtent extent, cudaStream_t stream) {
  return set_box(__func__, strided(to), value, {extent.width, extent.height, extent.depth}, async(stream));
}

cudaError_t cudaMemcpyToSymbol(const void* symbol, const void* from, size_t bytes, size_t offset,
                               cudaMemcpyKind kind) {
  return copy_symbol(__func__, symbol, offset, from, bytes, kind, cudaMemcpyHostToDevice, {});
}

cudaError_t cudaMemcpyToSymbolAsync(const void* symbol, const void* from, size_t bytes, size_t offset,
                                    cudaMemcpyKind kind, cudaStream_t stream) {
  return copy_symbol(__func__, symbol, offset, from, bytes, kind, cudaMemcpyHostToDevice, async(stream));
}

cudaError_t cudaMemcpyFromSymbol(void* to, const void* symbol, size_t bytes, size_t offset,
                                 cudaMemcpyKind kind) {
  return copy_symbol(__func__, symbol, offset, to, bytes, kind, cudaMemcpyDeviceToHost, {});
}

cudaError_t cudaMemcpyFromSymbolAsync(void* to, const void* symbol, size_t bytes, size_t offset,
                                      cudaMemcpyKind kind, cudaStream_t stream) {
  return copy_symbol(__func__, symbol, offset, to, bytes, kind, cudaMemcpyDeviceToHost, async(stream));
}

cudaError_t cudaGetSymbolAddress(void** pointer, const void* symbol) {
  return device_api(__func__, [&](ApiCall& call) -> ApiResult<> {
    const auto variable = find_variable(call, symbol);
    if (!variable) return variable.error();
    return give(pointer, pointer_to((*variable)->start));
  });
}

cudaError_t cudaGetSymbolSize(size_t* bytes, const void* symbol) {
  return device_api(__func__, [&](ApiCall& call) -> ApiResult<> {
    const auto variable = find_variable(call, symbol);
    if (!variable) return variable.error();
    return give(bytes, (*variable)->bytes);
  });
}
