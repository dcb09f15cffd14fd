// A device's arrays, and its texture and surface objects. All that a kernel sees of them is in device memory:
// an object's handle is the address of its descriptor.
#pragma once

#include <any>

#include "runtime/core/allocator.h"
#include "runtime/core/images/array.h"

namespace ptxemu::runtime {

using ArrayLevels = std::vector<Array>;

struct ImageObject {
  AllocationRef descriptor;
  texture::Descriptor::Tag tag;
  std::any request;  // the API's; only kept
  const DriverContext* context;
};

// Safe from any thread.
class Images {
 public:
  Images(Device& device, Allocator& allocator) : device_(device), allocator_(allocator) {}

  // These give handles. `levels` is 0 for an array that is not mipmapped.
  ApiResult<void*> make_array(const ArrayRequest& request, unsigned levels, const HostCallRef& call);
  static void* handle_of(const Array& array);
  ApiResult<uint64_t> make_object(const texture::Descriptor& descriptor, std::any request,
                                  const HostCallRef& call);

  // The handle of a freed array makes a finding.
  ApiResult<std::shared_ptr<Array>> array(const void* handle, const HostCallRef& call) const;
  ApiResult<std::shared_ptr<ArrayLevels>> mipmap(const void* handle, const HostCallRef& call) const;
  std::shared_ptr<ImageObject> object(uint64_t handle, texture::Descriptor::Tag tag) const;

  // One side of a copy, unless the copy overruns the array. That makes a finding too.
  ApiResult<Strided> place(const Array& array, const std::array<uint64_t, 3>& corner, const Extent& extent,
                           const HostCallRef& call) const;

  ApiResult<> free_array(const void* handle, const HostCallRef& call);
  ApiResult<> free_mipmap(const void* handle, const HostCallRef& call);
  void destroy_object(uint64_t handle, texture::Descriptor::Tag tag, const HostCallRef& call);
  // Lets go of what belongs to contexts that have ended. The allocator then frees the arrays' memory.
  void release_ended(const HostCallRef& call);

 private:
  Failure refuse_handle(const void* handle, const HostCallRef& call) const;
  DeviceMemory& memory() const { return device_.emulator().memory(); }

  Device& device_;
  Allocator& allocator_;
  HandleTable<Array> arrays_;
  HandleTable<ArrayLevels> mipmaps_;
  HandleTable<ImageObject> objects_;
};

}  // namespace ptxemu::runtime
