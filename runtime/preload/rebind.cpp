#include "runtime/preload/rebind.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <span>

namespace ptxemu {
namespace {

struct Change {
  uintptr_t original;
  uintptr_t target;
};

class LoadedObject {
 public:
  explicit LoadedObject(const dl_phdr_info& info)
      : base_(info.dlpi_addr), segments_(info.dlpi_phdr, info.dlpi_phnum) {
    const auto found = std::ranges::find(segments_, PT_DYNAMIC, &Elf64_Phdr::p_type);
    if (found != segments_.end()) dynamic_ = reinterpret_cast<const Elf64_Dyn*>(base_ + found->p_vaddr);
  }

  bool is(const link_map& library) const { return dynamic_ == library.l_ld; }

  std::vector<Change> export_instead(const std::vector<Rebinding>& rebindings) const {
    std::vector<Change> changes;
    for (const auto& [index, target] : rebindings) {
      Elf64_Addr& value = table<Elf64_Sym>(DT_SYMTAB)[index].st_value;
      changes.push_back({base_ + value, reinterpret_cast<uintptr_t>(target)});
      write(value, changes.back().target - base_);
    }
    return changes;
  }

  void import_instead(const std::vector<Change>& changes) const {
    for (const auto& [start, bytes] : {std::pair{DT_JMPREL, DT_PLTRELSZ}, {DT_RELA, DT_RELASZ}}) {
      for (const Elf64_Rela& relocation :
           std::span(table<Elf64_Rela>(start), entry(bytes) / sizeof(Elf64_Rela))) {
        const auto type = ELF64_R_TYPE(relocation.r_info);
        if (type != R_X86_64_JUMP_SLOT && type != R_X86_64_GLOB_DAT && type != R_X86_64_64) continue;
        auto& slot = *reinterpret_cast<Elf64_Addr*>(base_ + relocation.r_offset);
        const auto change = std::ranges::find(changes, slot, &Change::original);
        if (change != changes.end()) write(slot, change->target);
      }
    }
  }

 private:
  uintptr_t entry(int64_t tag) const {
    for (const Elf64_Dyn* each = dynamic_; each != nullptr && each->d_tag != DT_NULL; ++each) {
      if (each->d_tag == tag) return each->d_un.d_val;
    }
    return 0;
  }

  // The loader adds the base to these entries only where it can write to them.
  template <class T>
  T* table(int64_t tag) const {
    const uintptr_t address = entry(tag);
    return reinterpret_cast<T*>(address < base_ ? base_ + address : address);
  }

  void write(Elf64_Addr& word, uintptr_t value) const {
    const uintptr_t page_bytes = sysconf(_SC_PAGESIZE);
    const uintptr_t offset = reinterpret_cast<uintptr_t>(&word) - base_;
    int protection = PROT_READ;
    bool is_sealed = false;
    for (const Elf64_Phdr& segment : segments_) {
      if (offset - segment.p_vaddr >= segment.p_memsz) continue;
      if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) != 0) protection |= PROT_EXEC;
      if (segment.p_type == PT_LOAD && (segment.p_flags & PF_W) != 0) protection |= PROT_WRITE;
      if (segment.p_type == PT_GNU_RELRO)
        is_sealed = offset < (segment.p_vaddr + segment.p_memsz) / page_bytes * page_bytes;
    }
    void* page = reinterpret_cast<void*>((base_ + offset) / page_bytes * page_bytes);
    if (mprotect(page, page_bytes, protection | PROT_WRITE) != 0) return;
    word = value;
    mprotect(page, page_bytes, is_sealed ? protection & ~PROT_WRITE : protection);
  }

  uintptr_t base_;
  std::span<const Elf64_Phdr> segments_;
  const Elf64_Dyn* dynamic_ = nullptr;
};

template <class Visit>
void for_each_object(Visit visit) {
  dl_iterate_phdr(
      [](dl_phdr_info* info, size_t, void* closure) {
        (*static_cast<Visit*>(closure))(LoadedObject(*info));
        return 0;
      },
      &visit);
}

}  // namespace

void rebind(const link_map& library, const std::vector<Rebinding>& rebindings) {
  std::vector<Change> changes;
  for_each_object([&](const LoadedObject& object) {
    if (object.is(library)) changes = object.export_instead(rebindings);
  });
  // The library's calls to itself expect its own results.
  for_each_object([&](const LoadedObject& object) {
    if (!object.is(library)) object.import_instead(changes);
  });
}

}  // namespace ptxemu
