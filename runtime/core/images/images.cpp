#include "runtime/core/images/images.h"

#include <fmt/core.h>

#include "runtime/core/host_findings.h"
#include "runtime/core/transfers.h"

namespace ptxemu::runtime {
namespace {

// An array's handle is the address of its texels, marked so that it is no pointer. It outlives the array.
constexpr uint64_t kHandleMark = uint64_t{1} << 62;

void* object_key(uint64_t handle) { return pointer_to(DeviceAddress{handle}); }

}  // namespace

void* Images::handle_of(const Array& array) {
  return pointer_to(DeviceAddress{array.at(0, 0, 0).address | kHandleMark});
}

ApiResult<void*> Images::make_array(const ArrayRequest& request, unsigned levels, const HostCallRef& call) {
  auto laid_out = lay_out_array(request, levels);
  if (!laid_out) return laid_out.error();
  const auto arrays = std::make_shared<ArrayLevels>(std::move(*laid_out));
  const auto start = allocator_.allocate(
      {MemoryKind::Array, arrays->back().level.offset + arrays->back().extent().bytes(), call});
  if (!start) return start.error();

  for (Array& array : *arrays) {
    array.texels = memory().find(address_of(*start));
    arrays_.add_as(handle_of(array), {arrays, &array});
  }
  if (levels != 0) mipmaps_.add_as(handle_of(arrays->front()), arrays);
  return handle_of(arrays->front());
}

Failure Images::refuse_handle(const void* handle, const HostCallRef& call) const {
  const DeviceAddress address{raw(address_of(handle)) ^ kHandleMark};
  const AllocationRef old = memory().find_nearest(address);
  Failure failure{Status::InvalidHandle, "its array has been freed, or was never allocated"};
  if (!old || old->kind != MemoryKind::Array || !old->contains(address) || !old->released) return failure;
  if (!allocator_.ended_with_its_context(*old)) device_.log().record(freed_array_finding(call, *old));
  return explained(failure);
}

ApiResult<std::shared_ptr<Array>> Images::array(const void* handle, const HostCallRef& call) const {
  if (auto array = arrays_.find(handle)) return array;
  return refuse_handle(handle, call);
}

ApiResult<std::shared_ptr<ArrayLevels>> Images::mipmap(const void* handle, const HostCallRef& call) const {
  if (auto levels = mipmaps_.find(handle)) return levels;
  return refuse_handle(handle, call);
}

ApiResult<Strided> Images::place(const Array& array, const std::array<uint64_t, 3>& corner,
                                 const Extent& extent, const HostCallRef& call) const {
  const Extent whole = array.extent();
  const auto fits = [](uint64_t start, uint64_t count, uint64_t size) {
    return count <= size && start <= size - count;
  };
  const auto [byte, row, slice] = corner;
  if (fits(byte, extent.row_bytes, whole.row_bytes) && fits(row, extent.rows, whole.rows) &&
      fits(slice, extent.slices, whole.slices))
    return array.at(byte, row, slice);

  const std::string problem = fmt::format(
      "copies ({} bytes, {}, {}) at ({}, {}, {}) of an array of ({} bytes, {}, {})", extent.row_bytes,
      extent.rows, extent.slices, byte, row, slice, whole.row_bytes, whole.rows, whole.slices);
  device_.log().record(array_overrun_finding(call, problem, *array.texels));
  return explained(invalid_value("it " + problem));
}

ApiResult<> Images::free_array(const void* handle, const HostCallRef& call) {
  const auto found = array(handle, call);
  if (!found) return found.error();
  if ((*found)->is_level) return {};  // an H100 succeeds, and the level lives as long as its mipmap
  if (auto freed = allocator_.free_array((*found)->texels->start, call); !freed) return freed;
  arrays_.remove(handle);
  return {};
}

ApiResult<> Images::free_mipmap(const void* handle, const HostCallRef& call) {
  const auto found = mipmap(handle, call);
  if (!found) return found.error();
  if (auto freed = allocator_.free_array((*found)->front().texels->start, call); !freed) return freed;
  for (const Array& level : **found) arrays_.remove(handle_of(level));
  mipmaps_.remove(handle);
  return {};
}

ApiResult<uint64_t> Images::make_object(const texture::Descriptor& descriptor, std::any request,
                                        const HostCallRef& call) {
  const auto allocation = memory().allocate({MemoryKind::Internal, sizeof descriptor, call});
  if (!allocation) return Failure{Status::OutOfMemory};
  const uint64_t handle = raw((*allocation)->start);
  memory().copy({{handle}, {raw(address_of(&descriptor))}, {sizeof descriptor}, call});
  objects_.add_as(object_key(handle),
                  std::make_shared<ImageObject>(ImageObject{*allocation, descriptor.tag, std::move(request),
                                                            &DriverContexts::current_or_primary()}));
  return handle;
}

std::shared_ptr<ImageObject> Images::object(uint64_t handle, texture::Descriptor::Tag tag) const {
  auto found = objects_.find(object_key(handle));
  return found && found->tag == tag && found->context == &DriverContexts::current_or_primary() ? found
                                                                                               : nullptr;
}

// Programs destroy an object right after the launch that uses it, and on a device that works.
void Images::destroy_object(uint64_t handle, texture::Descriptor::Tag tag, const HostCallRef& call) {
  const auto found = object(handle, tag);
  if (!found || !objects_.remove(object_key(handle))) return;
  device_.scheduler().settle();
  memory().release(found->descriptor, call);
}

void Images::release_ended(const HostCallRef& call) {
  objects_.remove_if([&](const ImageObject& object) {
    if (has_ended(object.context)) memory().release(object.descriptor, call);
    return has_ended(object.context);
  });
  const auto is_doomed = [&](const Array& array) { return has_ended(allocator_.context_of(*array.texels)); };
  mipmaps_.remove_if([&](const ArrayLevels& levels) { return is_doomed(levels.front()); });
  arrays_.remove_if(is_doomed);
}

}  // namespace ptxemu::runtime
