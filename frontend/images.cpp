#include "frontend/images.h"

#include <ar.h>
#include <elf.h>
#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <charconv>
#include <cstring>

#include "frontend/fatbin.h"
#include "frontend/linker.h"
#include "frontend/parser.h"
#include "support/bytes.h"

namespace ptxemu {
namespace {

using Bytes = std::span<const std::byte>;
using Sources = std::vector<PtxSource>;

// nvcc records the source file's name only with -lineinfo or -G.
std::string module_name(const std::string& source_file) {
  static std::atomic<unsigned> nameless = 0;
  if (source_file.empty()) return fmt::format("module{}.ptx", ++nameless);
  const std::string name = source_file.substr(source_file.rfind('/') + 1);
  return name.substr(0, name.rfind('.')) + ".ptx";
}

// libcudadevrt talks to a real driver. The emulator has its functions built in.
bool is_device_runtime(const PtxSource& source) {
  return source.text.find("cudartErrorTable") != std::string::npos;
}

// Gathers the PTX of an image's parts. Parts without any are no error, unless all are.
class Collector {
 public:
  Result<void> add_fatbins(const Result<std::vector<Bytes>>& fatbins) {
    if (!fatbins) return fatbins.error();
    for (const Bytes bytes : *fatbins) {
      const auto entries = fatbin::list_entries(bytes);
      if (!entries) return entries.error();
      if (auto added = add_entries(*entries); !added) return added;
    }
    return {};
  }

  Result<void> add(Bytes image, const std::string& name) {
    const std::string_view text = as_text(image);
    if (fatbin::is_fatbin(image)) return add_fatbins(std::vector{image});
    if (text.starts_with(ELFMAG)) return add_elf(image, name);
    if (text.starts_with(ARMAG)) return add_archive(image.subspan(SARMAG), name);
    const std::string_view ptx = text.substr(0, text.find('\0'));
    if (ptx.find(".version") == std::string_view::npos)
      return Error{ErrorKind::BadInput, {}, "this is not PTX, a cubin or a fatbin"};
    keep({name.empty() ? module_name("") : name, std::string(ptx)});
    return {};
  }

  Result<Sources> finish(const Result<void>& added) {
    if (!added) return added.error();
    if (sources_.empty()) return why_none_;
    return std::move(sources_);
  }

 private:
  void keep(PtxSource source) {
    if (source.name.empty()) source.name = module_name("");
    if (!is_device_runtime(source)) sources_.push_back(std::move(source));
  }

  Result<void> add_entries(const std::vector<fatbin::Entry>& entries) {
    const auto best = fatbin::best_ptx(entries);
    if (!best) {
      // The last of a linked program's fatbins is the device runtime's, which says nothing of the user's
      // flags.
      if (!std::exchange(has_reason_, true)) why_none_ = best.error();
      return {};
    }
    auto text = fatbin::extract(*best);
    if (!text) return text.error();
    keep({module_name(best->identifier), std::move(*text), best->ptxas_options});
    return {};
  }

  Result<void> add_elf(Bytes file, const std::string& name) {
    for (const char* section : {"__nv_relfatbin", ".nv_fatbin"}) {
      const Bytes fatbins = cubin::section(file, section);
      if (!fatbins.empty()) return add_fatbins(fatbin::split_section(fatbins));
    }
    for (PtxSource& source : cubin::ptx_in(file)) {
      if (source.name.empty() && !name.empty()) source.name = module_name(name);
      keep(std::move(source));
    }
    return {};
  }

  Result<void> add_archive(Bytes rest, const std::string& name) {
    for (ar_hdr header{}; rest.size() >= sizeof header;) {
      std::memcpy(&header, rest.data(), sizeof header);
      rest = rest.subspan(sizeof header);
      size_t bytes = 0;
      const auto parsed = std::from_chars(std::begin(header.ar_size), std::end(header.ar_size), bytes);
      if (parsed.ec != std::errc{} || bytes > rest.size())
        return Error{ErrorKind::BadInput, {}, "the library is damaged"};
      if (as_text(rest.first(bytes)).starts_with(ELFMAG)) {
        if (auto added = add_elf(rest.first(bytes), name); !added) return added;
      }
      rest = rest.subspan(std::min(bytes + bytes % 2, rest.size()));
    }
    return {};
  }

  Sources sources_;
  bool has_reason_ = false;
  Error why_none_{
      ErrorKind::Unsupported,
      {},
      "this holds only machine code: load PTX (nvcc -ptx) or a fatbin that has some, or compile the "
      "cubin with -lineinfo"};
};

// Reads no further than a short string's end.
bool starts_with(const void* image, std::string_view magic) {
  return std::strncmp(static_cast<const char*>(image), magic.data(), magic.size()) == 0;
}

}  // namespace

Result<Sources> ptx_in_image(Bytes image, const std::string& name) {
  Collector collector;
  return collector.finish(collector.add(image, name));
}

Result<Sources> ptx_in_image_at(const void* image, const std::string& name) {
  if (starts_with(image, ELFMAG)) return ptx_in_image(cubin::at(image), name);
  if (starts_with(image, "\x50\xED\x55\xBA") || starts_with(image, "\xB1\x43\x62\x46")) {
    Collector collector;
    return collector.finish(collector.add_fatbins(fatbin::unwrap(image)));
  }
  const std::string_view text = static_cast<const char*>(image);
  return ptx_in_image(std::as_bytes(std::span(text)), name);
}

Result<PtxSource> link_sources(Sources sources) {
  if (sources.size() == 1) return std::move(sources.front());
  PtxSource linked{"linked-" + sources.front().name, "", sources.front().assembler_options};
  std::vector<std::shared_ptr<const ptx::Module>> modules;
  for (PtxSource& source : sources) {
    // Where files differ, their own text says what matters: --fmad=false and -G both leave their marks.
    if (source.assembler_options != linked.assembler_options) linked.assembler_options.clear();
    auto module = ptx::parse_module(std::move(source.name), std::move(source.text));
    if (!module) return module.error();
    modules.push_back(std::move(*module));
  }
  auto text = ptx::link_modules(modules);
  if (!text) return text.error();
  linked.text = std::move(*text);
  return linked;
}

}  // namespace ptxemu
