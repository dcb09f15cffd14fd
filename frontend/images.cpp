#include "frontend/images.h"

#include <ar.h>
#include <elf.h>
#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <charconv>
#include <cstring>

#include "frontend/fatbin.h"
#include "frontend/grid_sync.h"
#include "frontend/linker.h"
#include "frontend/parser.h"
#include "frontend/ptxas_options.h"
#include "frontend/target.h"
#include "support/bytes.h"

namespace ptxemu {
namespace {

using Bytes = std::span<const std::byte>;
using Sources = std::vector<PtxSource>;

// The first line of what the driver's linker gives. The rest of it is the options for ptxas.
constexpr std::string_view kLinkedMark = "// Linked by ptxemu:";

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

std::string remark_on(const ptx::Device& device, const std::string& what_it_does, const std::string& ptx) {
  return fmt::format(
      "{0} {1}; ptxemu runs the PTX for {2}, which can differ under __CUDA_ARCH__ (add -gencode "
      "arch=compute_{3},code=compute_{3} to nvcc's flags for {0}'s own)",
      device.title, what_it_does, ptx, device.architecture);
}

// Empty if the device would run this PTX, or machine code that was made from it.
std::string remark_on(const ptx::Device& device, const fatbin::Entry& chosen,
                      const fatbin::Entry* machine_code, Bytes cubin) {
  if (machine_code == nullptr) return remark_on_target(chosen.target(), device);
  const auto made_from = cubin::architectures_of(cubin);
  const ptx::Target source{made_from ? made_from->ptx : machine_code->architecture, machine_code->suffix};
  if (source == chosen.target()) return "";
  return remark_on(device, "would run the machine code for " + architecture_name(*machine_code),
                   architecture_name(chosen));
}

// Gathers the PTX of an image's parts. Parts without any are no error, unless all are.
class Collector {
 public:
  explicit Collector(const ptx::Device& device) : device_(device) {}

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
    PtxSource source{name, std::string(ptx)};
    if (ptx.starts_with(kLinkedMark)) {
      source.assembler_options = ptx.substr(kLinkedMark.size(), ptx.find('\n') - kLinkedMark.size());
      source.is_compiled = true;
    }
    keep(std::move(source));
    return {};
  }

  Result<Sources> finish(const Result<void>& added) {
    if (!added) return added.error();
    if (sources_.empty()) return why_none_;
    // Under -rdc it comes in a fatbin of its own. Where the device has none, a newer GPU's figures serve.
    if (const fatbin::Entry* newer = fatbin::cubin_for(first_entries_, {newer_architecture_});
        newer && machine_code_.empty())
      keep_machine_code(fatbin::extract(*newer));
    sources_.front().machine_code = std::move(machine_code_);
    return std::move(sources_);
  }

 private:
  void keep(PtxSource source) {
    if (source.name.empty()) source.name = module_name("");
    if (!is_device_runtime(source)) sources_.push_back(std::move(source));
  }

  // Damage here costs only the figures.
  void keep_machine_code(Result<std::string> cubin) {
    if (cubin && machine_code_.empty() && cubin::is_linked(std::as_bytes(std::span(*cubin))))
      machine_code_ = *std::move(cubin);
  }

  Result<void> add_entries(const std::vector<fatbin::Entry>& entries) {
    if (first_entries_.empty()) first_entries_ = entries;
    const fatbin::Entry* own = fatbin::cubin_for(entries, device_);
    Result<std::string> cubin = own != nullptr ? fatbin::extract(*own) : std::string();
    const auto best = fatbin::best_ptx(entries, device_);
    std::string remark =
        best && cubin ? remark_on(device_, *best, own, std::as_bytes(std::span(*cubin))) : "";
    keep_machine_code(std::move(cubin));
    if (!best) {
      // The last of a linked program's fatbins is the device runtime's, which says nothing of the user's
      // flags.
      if (!std::exchange(has_reason_, true)) why_none_ = best.error();
      return {};
    }
    auto text = fatbin::extract(*best);
    if (!text) return text.error();
    if (best->architecture > device_.architecture) newer_architecture_ = best->architecture;
    keep({module_name(best->identifier), std::move(*text), best->ptxas_options, "", std::move(remark),
          own != nullptr});
    return {};
  }

  Result<void> add_elf(Bytes file, const std::string& name) {
    for (const char* section : {"__nv_relfatbin", ".nv_fatbin"}) {
      const Bytes fatbins = cubin::section(file, section);
      if (!fatbins.empty()) return add_fatbins(fatbin::split_section(fatbins));
    }
    for (PtxSource& source : cubin::ptx_in(file)) {
      if (source.name.empty() && !name.empty()) source.name = module_name(name);
      source.is_compiled = true;
      keep(std::move(source));
    }
    if (!sources_.empty()) keep_machine_code(std::string(as_text(file)));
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

  ptx::Device device_;
  Sources sources_;
  std::string machine_code_;
  std::vector<fatbin::Entry> first_entries_;
  uint32_t newer_architecture_ = 0;  // of the PTX, if it is newer than the device
  bool has_reason_ = false;
  Error why_none_{
      ErrorKind::Unsupported,
      {},
      "this holds only machine code: load PTX (nvcc -ptx) or a fatbin that has some, or compile the "
      "cubin with -lineinfo"};
};

// Limits on registers, which nvlink would heed for the file that has them.
std::string limits_among(const Sources& sources) {
  std::string limits;
  for (const PtxSource& source : sources) {
    for (const std::string& option : options_that_shape_code(source.assembler_options))
      limits += option.starts_with("--maxrregcount") ? " " + option : "";
  }
  return limits;
}

// Reads no further than a short string's end.
bool starts_with(const void* image, std::string_view magic) {
  return std::strncmp(static_cast<const char*>(image), magic.data(), magic.size()) == 0;
}

bool is_fatbin_or_wrapper(const void* image) {
  return starts_with(image, "\x50\xED\x55\xBA") || starts_with(image, "\xB1\x43\x62\x46");
}

}  // namespace

Result<Sources> ptx_in_image(Bytes image, const std::string& name, const ptx::Device& device) {
  Collector collector(device);
  return collector.finish(collector.add(image, name));
}

Result<Sources> ptx_in_image_at(const void* image, const std::string& name, const ptx::Device& device) {
  if (is_elf(image)) return ptx_in_image(cubin::at(image), name, device);
  if (is_fatbin_or_wrapper(image)) {
    Collector collector(device);
    return collector.finish(collector.add_fatbins(fatbin::unwrap(image)));
  }
  const std::string_view text = static_cast<const char*>(image);
  return ptx_in_image(std::as_bytes(std::span(text)), name, device);
}

bool is_elf(const void* image) { return starts_with(image, ELFMAG); }

bool is_text(const void* image) { return !is_elf(image) && !is_fatbin_or_wrapper(image); }

std::string remark_on_target(const ptx::Target& target, const ptx::Device& device) {
  if (device.takes_ptx(target)) return "";
  return remark_on(device, "would have no code to run", target.name("compute_"));
}

std::string as_linked_image(const PtxSource& source) {
  std::string image = fmt::format("{} {}", kLinkedMark, kCompileOnly);
  for (const std::string& option : options_that_shape_code(source.assembler_options)) image += " " + option;
  return image + "\n" + source.text;
}

Result<PtxSource> link_sources(Sources sources) {
  if (std::ranges::any_of(sources, ptx::calls_grid_sync, &PtxSource::text) &&
      std::ranges::none_of(sources, ptx::defines_grid_sync, &PtxSource::text)) {
    sources.push_back({.name = "grid_sync.ptx",
                       .text = std::string(ptx::grid_sync_module()),
                       .assembler_options = sources.front().assembler_options,
                       .is_compiled = true});
  }
  if (sources.size() == 1) return std::move(sources.front());
  PtxSource linked{"linked-" + sources.front().name, "", sources.front().assembler_options};
  const bool options_differ = std::ranges::any_of(
      sources, [&](const PtxSource& source) { return source.assembler_options != linked.assembler_options; });
  if (options_differ) linked.assembler_options = std::string(kCompileOnly) + limits_among(sources);
  linked.is_compiled = std::ranges::all_of(sources, &PtxSource::is_compiled);
  std::vector<std::shared_ptr<const ptx::Module>> modules;
  std::vector<bool> must_not_fuse;
  for (PtxSource& source : sources) {
    if (linked.machine_code.empty()) linked.machine_code = std::move(source.machine_code);
    if (linked.remark.empty()) linked.remark = std::move(source.remark);
    auto module = ptx::parse_module(std::move(source.name), std::move(source.text));
    if (!module) return module.error();
    must_not_fuse.push_back(options_differ && !ptxas_fuses(**module, source.assembler_options));
    modules.push_back(std::move(*module));
  }
  auto text = ptx::link_modules(modules, must_not_fuse);
  if (!text) return text.error();
  linked.text = std::move(*text);
  return linked;
}

}  // namespace ptxemu
