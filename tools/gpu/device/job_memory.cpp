#include "tools/gpu/device/job_memory.h"

#include <algorithm>
#include <cstring>

#include "support/bits.h"
#include "support/bytes.h"
#include "support/command_error.h"

namespace ptxemu::gpu {
namespace {

// Driver 580 takes a wanted address for a reservation of this size, but not for one of 2 MiB.
constexpr uint64_t kReservationBytes = 1 << 30;
constexpr uint64_t kAllocationAlignment = 256;

}  // namespace

Relocation Relocation::inverse() const {
  Relocation back;
  for (const auto& [from, move] : moves_) back.add(move.to, move.bytes, from);
  return back;
}

void Relocation::apply(std::string& data) const {
  if (moves_.empty()) return;
  const uint64_t least = moves_.begin()->first;
  const uint64_t span = moves_.rbegin()->first + moves_.rbegin()->second.bytes - least;
  for (size_t at = 0; at + sizeof(uint64_t) <= data.size(); at += sizeof(uint64_t)) {
    uint64_t word = bits_at(data, at);
    if (word - least > span) continue;
    const auto& [from, move] = *std::prev(moves_.upper_bound(word));
    if (word - from > move.bytes) continue;
    word += move.to - from;
    std::memcpy(&data[at], &word, sizeof word);
  }
}

JobMemory::~JobMemory() {
  for (; !undo_.empty(); undo_.pop_back()) undo_.back()();
}

JobMemory::Spans JobMemory::spans(uint64_t alignment) const {
  Spans all;
  for (const Region& region : job_.memory) {
    if (!region.variable.empty()) continue;
    all += Span(region.address / alignment * alignment,
                align_up(region.address + std::max<uint64_t>(region.bytes, 1), alignment));
  }
  return all;
}

void JobMemory::map(const Span& span, const CUmemAllocationProp& kind) {
  const uint64_t bytes = length(span);
  CUmemGenericAllocationHandle memory = 0;
  must(cuda_.check(cuda_.cuMemCreate(&memory, bytes, &kind, 0), "allocate GPU memory"));
  CUresult status = cuda_.cuMemMap(span.lower(), bytes, 0, memory, 0);
  cuda_.cuMemRelease(memory);  // it lasts until it is unmapped
  if (status == CUDA_SUCCESS) {
    undo_.emplace_back([this, span, bytes] { cuda_.cuMemUnmap(span.lower(), bytes); });
    const CUmemAccessDesc access{kind.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    status = cuda_.cuMemSetAccess(span.lower(), bytes, &access, 1);
  }
  if (status == CUDA_SUCCESS) status = cuda_.cuMemsetD8(span.lower(), 0, bytes);
  must(cuda_.check(status, "map GPU memory"));
}

void JobMemory::map_own_addresses() {
  const CUmemAllocationProp kind{.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                 .location = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = device_}};
  size_t granule = 0;
  if (cuda_.cuMemGetAllocationGranularity(&granule, &kind, CU_MEM_ALLOC_GRANULARITY_MINIMUM) != CUDA_SUCCESS)
    return;
  const Spans used = spans(granule);
  for (const Span& wanted : spans(kReservationBytes)) {
    const uint64_t bytes = length(wanted);
    CUdeviceptr given = 0;
    if (cuda_.cuMemAddressReserve(&given, bytes, 0, wanted.lower(), 0) != CUDA_SUCCESS) continue;
    undo_.emplace_back([this, given, bytes] { cuda_.cuMemAddressFree(given, bytes); });
    if (given != wanted.lower()) continue;
    reserved_ += wanted;
    for (const Span& span : used& wanted) map(span, kind);
  }
}

CUdeviceptr JobMemory::place(const Region& region, CUmodule module) {
  CUdeviceptr address = 0;
  if (!region.variable.empty()) {
    size_t bytes = 0;
    const CUresult found = cuda_.cuModuleGetGlobal(&address, &bytes, module, region.variable.c_str());
    return found == CUDA_SUCCESS && bytes >= region.bytes ? address : 0;
  }
  if (contains(reserved_, region.address)) return region.address;

  const CUresult status = cuda_.cuMemAlloc(&address, region.bytes + kAllocationAlignment);
  must(cuda_.check(status, "allocate GPU memory"));
  undo_.emplace_back([this, address] { cuda_.cuMemFree(address); });
  return address + region.address % kAllocationAlignment;
}

void JobMemory::find_functions(CUmodule module) {
  if (job_.function_addresses.empty()) return;
  std::vector<uint64_t> addresses(job_.function_addresses.size());
  CUdeviceptr table = 0;
  CUresult status = cuda_.cuModuleGetGlobal(&table, nullptr, module, kFunctionTable);
  if (status == CUDA_SUCCESS)
    status = cuda_.cuMemcpyDtoH(addresses.data(), table, addresses.size() * sizeof(uint64_t));
  for (size_t i = 0; i < addresses.size(); ++i) functions_.add(job_.function_addresses[i], 0, addresses[i]);
  must(cuda_.check(status, "find the addresses of the module's functions"));
}

std::string JobMemory::relocated(std::string data) const {
  objects_.apply(data);
  functions_.apply(data);
  return data;
}

void JobMemory::upload(CUmodule module) {
  map_own_addresses();
  find_functions(module);
  for (const Region& region : job_.memory) {
    const CUdeviceptr address = place(region, module);
    places_.push_back(address);
    if (address != 0 && address != region.address) objects_.add(region.address, region.bytes, address);
  }
  for (const Region& variable : job_.other_variables) {
    if (const CUdeviceptr address = place(variable, module); address != 0)
      objects_.add(variable.address, variable.bytes, address);
  }
  for (size_t i = 0; i < places_.size(); ++i) {
    if (places_[i] == 0 || job_.memory[i].bytes == 0) continue;
    const std::string data = relocated(contents_after(job_.memory[i], {}));
    must(cuda_.check(cuda_.cuMemcpyHtoD(places_[i], data.data(), data.size()), "copy to the GPU"));
  }
}

JobResult JobMemory::download() const {
  const Relocation back = objects_.inverse();
  JobResult outcome;
  for (size_t i = 0; i < places_.size(); ++i) {
    const Region& region = job_.memory[i];
    if (places_[i] == 0) outcome.left_out.push_back(region.address);
    if (places_[i] == 0 || region.bytes == 0) continue;
    std::string after(region.bytes, '\0');
    const CUresult status = cuda_.cuMemcpyDtoH(after.data(), places_[i], after.size());
    must(cuda_.check(status, "copy from the GPU"));

    // A word that the kernel left alone is what it was, whether or not relocation could be undone for it.
    const std::string before = contents_after(region, {});
    const std::string sent = relocated(before);
    std::string mended = after;
    back.apply(mended);
    for (size_t at = 0; at + sizeof(uint64_t) <= after.size(); at += sizeof(uint64_t)) {
      if (std::memcmp(&after[at], &sent[at], sizeof(uint64_t)) == 0)
        std::memcpy(&mended[at], &before[at], sizeof(uint64_t));
    }
    add_changes(region.address, before, mended, outcome.changes);
  }
  return outcome;
}

}  // namespace ptxemu::gpu
