// NVTX's memory annotations, with which a program tells us of the pieces that it cuts from a pool.
// NVTX finds a tool through NVTX_INJECTION64_PATH.
#include <dlfcn.h>

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExtMem.h>
#define NVTX_EXT_TYPES_GUARD
#include <nvtx3/nvtxDetail/nvtxExtTypes.h>

#include <cstdlib>
#include <functional>
#include <map>
#include <mutex>

#include "runtime/core/host_call.h"
#include "runtime/core/process.h"
#include "runtime/cudart/api.h"

using namespace ptxemu;
using namespace ptxemu::runtime;

namespace {

// A heap's handle is its first address, and so is a region's.
class Annotations {
 public:
  // Locks the process's annotations for one call. Work that is already queued must see a pool as it was,
  // so that goes first.
  static void change(const char* api, const std::function<void(Annotations&)>& how) {
    if (!DriverContexts::get().check_initialized()) return;  // then no memory is the device's
    Device& device = Process::get().active_device().device;
    device.scheduler().settle();
    static Annotations annotations(device.emulator().memory());
    const std::lock_guard lock(annotations.mutex_);
    annotations.call_ = record_host_call(api);
    how(annotations);
  }

  nvtxMemHeapHandle_t add_heap(const nvtxMemVirtualRangeDesc_t& range) {
    const AllocationRef allocation = memory_.find(address_of(range.ptr));
    if (!allocation) return NVTX_MEM_HEAP_HANDLE_PROCESS_WIDE;  // the host's memory is not ours to check
    heaps_[address_of(range.ptr)] = {allocation, range.size};
    // Where a heap is only a part of an allocation, the rest may be used without annotations.
    if (range.size >= allocation->bytes) memory_.mark_pool(allocation, true);
    return static_cast<nvtxMemHeapHandle_t>(const_cast<void*>(range.ptr));
  }

  void empty_heap(nvtxMemHeapHandle_t handle, bool remove) {
    const auto heap = heaps_.find(address_of(handle));
    if (heap == heaps_.end()) return;
    const DeviceAddress end = heap->first + heap->second.bytes;
    for (auto region = regions_.lower_bound(heap->first); region != regions_.end() && region->first < end;) {
      remove_region((region++)->first);
    }
    if (!remove) return;
    memory_.mark_pool(heap->second.allocation, false);
    heaps_.erase(heap);
  }

  void add_region(const nvtxMemVirtualRangeDesc_t& range) {
    remove_region(address_of(range.ptr));
    if (auto piece = memory_.add_piece(address_of(range.ptr), range.size, call_))
      regions_[(*piece)->start] = *piece;
  }

  void remove_region(DeviceAddress start) {
    const auto region = regions_.extract(start);
    if (region && !region.mapped()->released) memory_.release(region.mapped(), call_);
  }

 private:
  struct Heap {
    AllocationRef allocation;
    uint64_t bytes;
  };

  explicit Annotations(DeviceMemory& memory) : memory_(memory) {}

  std::mutex mutex_;
  DeviceMemory& memory_;
  HostCallRef call_;
  std::map<DeviceAddress, Heap> heaps_;
  std::map<DeviceAddress, AllocationRef> regions_;
};

template <class T>
const T& element(const void* elements, size_t stride, size_t index) {
  return *reinterpret_cast<const T*>(static_cast<const char*>(elements) + index * stride);
}

nvtxMemHeapHandle_t register_heap(nvtxDomainHandle_t, const nvtxMemHeapDesc_t* heap) {
  nvtxMemHeapHandle_t handle = NVTX_MEM_HEAP_HANDLE_PROCESS_WIDE;
  if (heap == nullptr || heap->type != NVTX_MEM_TYPE_VIRTUAL_ADDRESS || heap->typeSpecificDesc == nullptr)
    return handle;
  if (heap->usage == NVTX_MEM_HEAP_USAGE_TYPE_LAYOUT) return handle;  // it only names parts
  Annotations::change("nvtxMemHeapRegister", [&](Annotations& annotations) {
    handle = annotations.add_heap(*static_cast<const nvtxMemVirtualRangeDesc_t*>(heap->typeSpecificDesc));
  });
  return handle;
}

void unregister_heap(nvtxDomainHandle_t, nvtxMemHeapHandle_t heap) {
  Annotations::change("nvtxMemHeapUnregister",
                      [&](Annotations& annotations) { annotations.empty_heap(heap, true); });
}

void reset_heap(nvtxDomainHandle_t, nvtxMemHeapHandle_t heap) {
  Annotations::change("nvtxMemHeapReset",
                      [&](Annotations& annotations) { annotations.empty_heap(heap, false); });
}

void register_regions(nvtxDomainHandle_t, const nvtxMemRegionsRegisterBatch_t* batch) {
  if (batch == nullptr || batch->regionType != NVTX_MEM_TYPE_VIRTUAL_ADDRESS) return;
  Annotations::change("nvtxMemRegionsRegister", [&](Annotations& annotations) {
    for (size_t i = 0; i < batch->regionCount; ++i) {
      const auto& range =
          element<nvtxMemVirtualRangeDesc_t>(batch->regionDescElements, batch->regionDescElementSize, i);
      annotations.add_region(range);
      if (batch->regionHandleElementsOut == nullptr) continue;
      batch->regionHandleElementsOut[i] = static_cast<nvtxMemRegionHandle_t>(const_cast<void*>(range.ptr));
    }
  });
}

void resize_regions(nvtxDomainHandle_t, const nvtxMemRegionsResizeBatch_t* batch) {
  if (batch == nullptr || batch->regionType != NVTX_MEM_TYPE_VIRTUAL_ADDRESS) return;
  Annotations::change("nvtxMemRegionsResize", [&](Annotations& annotations) {
    for (size_t i = 0; i < batch->regionDescCount; ++i) {
      annotations.add_region(
          element<nvtxMemVirtualRangeDesc_t>(batch->regionDescElements, batch->regionDescElementSize, i));
    }
  });
}

void unregister_regions(nvtxDomainHandle_t, const nvtxMemRegionsUnregisterBatch_t* batch) {
  if (batch == nullptr) return;
  Annotations::change("nvtxMemRegionsUnregister", [&](Annotations& annotations) {
    for (size_t i = 0; i < batch->refCount; ++i) {
      annotations.remove_region(
          address_of(element<nvtxMemRegionRef_t>(batch->refElements, batch->refElementSize, i).pointer));
    }
  });
}

// A profiler that the user has chosen keeps its place.
[[gnu::constructor]] void offer_to_nvtx() {
  Dl_info self{};
  if (dladdr(reinterpret_cast<void*>(&offer_to_nvtx), &self) != 0)
    setenv("NVTX_INJECTION64_PATH", self.dli_fname, 0);
}

}  // namespace

// NVTX turns the slots that we leave into calls that do nothing.
PTXEMU_EXPORT int InitializeInjectionNvtxExtension(nvtxExtModuleInfo_t* module) {
  if (module->moduleId != NVTX_EXT_MODULEID_MEM || module->segmentsCount == 0) return 1;
  intptr_t* slots = module->segments->functionSlots;
  slots[NVTX3EXT_CBID_nvtxMemHeapRegister] = reinterpret_cast<intptr_t>(&register_heap);
  slots[NVTX3EXT_CBID_nvtxMemHeapUnregister] = reinterpret_cast<intptr_t>(&unregister_heap);
  slots[NVTX3EXT_CBID_nvtxMemHeapReset] = reinterpret_cast<intptr_t>(&reset_heap);
  slots[NVTX3EXT_CBID_nvtxMemRegionsRegister] = reinterpret_cast<intptr_t>(&register_regions);
  slots[NVTX3EXT_CBID_nvtxMemRegionsResize] = reinterpret_cast<intptr_t>(&resize_regions);
  slots[NVTX3EXT_CBID_nvtxMemRegionsUnregister] = reinterpret_cast<intptr_t>(&unregister_regions);
  return 1;
}
