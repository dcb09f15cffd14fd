// Wraps NVRTC and nvJitLink, which run as they are, so that each cubin that they make carries its PTX.
//
// Their headers are not needed to build ptxemu: a handle is a pointer, and 0 is success.
#include <algorithm>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "frontend/images.h"
#include "runtime/faces/hooks.h"
#include "support/files.h"

namespace ptxemu::runtime {
namespace {

using Handle = void*;

std::mutex mutex;                                      // for these two, and `links`
std::map<std::string, void*, std::less<>> originals;   // by name, without a version
std::map<std::string, std::string> wrapped_libraries;  // their paths

template <class... Arguments>
int call_original(std::string_view name, Arguments... arguments) {
  std::unique_lock lock(mutex);
  const auto found = originals.find(name);
  if (found == originals.end()) return 1;
  lock.unlock();
  return reinterpret_cast<int (*)(Arguments...)>(found->second)(arguments...);
}

// Each result has one function for its size, and one for its bytes.
int fetch(const std::string& name, Handle handle, std::string& result) {
  size_t bytes = 0;
  if (const int error = call_original(name + "Size", handle, &bytes)) return error;
  result.resize(bytes);
  return bytes == 0 ? 0 : call_original(name, handle, result.data());
}

using Maker = int (*)(Handle, std::string& cubin);

template <Maker make>
int get_size(Handle handle, size_t* bytes) {
  constexpr int kInvalidInput = 3;
  std::string cubin;
  if (const int error = make(handle, cubin)) return error;
  if (bytes == nullptr) return kInvalidInput;
  *bytes = cubin.size();
  return 0;
}

template <Maker make>
int get_bytes(Handle handle, char* out) {
  std::string cubin;
  const int error = make(handle, cubin);
  if (error == 0 && out != nullptr) std::ranges::copy(cubin, out);
  return error;
}

int compiled_cubin(Handle program, std::string& cubin) {
  if (const int error = fetch("nvrtcGetCUBIN", program, cubin)) return error;
  PtxSource source;
  if (fetch("nvrtcGetPTX", program, source.text) == 0 && source.text.size() > 1)
    cubin = cubin::with_ptx(std::move(cubin), {&source, 1});
  return 0;
}

// ---- nvJitLink ----

constexpr int kCubinInput = 1;
constexpr int kPtxInput = 2;
constexpr int kLtoInput = 3;
constexpr uint64_t kMaxInputBytes = uint64_t{2} << 30;

struct Input {
  int type = 0;
  std::string bytes;
  std::string name;
};

struct Link {
  std::vector<std::string> options;
  std::vector<Input> inputs;
  std::optional<std::vector<PtxSource>> sources;
};

std::map<Handle, Link> links;

Link& link_of(Handle handle) {
  const std::lock_guard lock(mutex);
  return links[handle];
}

// Link-time optimisation gives a cubin or PTX, but not both. So it runs a second time.
std::optional<PtxSource> optimised_ptx(const Link& link, const std::vector<const Input*>& inputs) {
  std::vector<const char*> options{"-ptx"};
  for (const std::string& option : link.options) options.push_back(option.c_str());
  Handle again = nullptr;
  int error = call_original("nvJitLinkCreate", &again, static_cast<uint32_t>(options.size()), options.data());
  for (const Input* input : inputs) {
    if (error == 0)
      error = call_original("nvJitLinkAddData", again, input->type, input->bytes.data(), input->bytes.size(),
                            input->name.c_str());
  }
  PtxSource source;
  if (error == 0) error = call_original("nvJitLinkComplete", again);
  if (error == 0) error = fetch("nvJitLinkGetLinkedPtx", again, source.text);
  if (again != nullptr) call_original("nvJitLinkDestroy", &again);
  return error == 0 && source.text.size() > 1 ? std::optional(source) : std::nullopt;
}

ptx::Device device_of(const Link& link) {
  for (const std::string_view option : link.options) {
    const auto target = option.starts_with("-arch=") ? ptx::target_named(option.substr(6)) : std::nullopt;
    if (target) return {target->architecture, "the GPU"};
  }
  return {};
}

std::vector<PtxSource> sources_of(const Link& link) {
  const bool optimises = std::ranges::count(link.options, "-lto") != 0;
  std::vector<const Input*> optimisable;
  std::vector<const Input*> plain;
  for (const Input& input : link.inputs)
    (optimises && input.type != kCubinInput && input.type != kPtxInput ? optimisable : plain)
        .push_back(&input);

  std::vector<PtxSource> sources;
  auto optimised = optimisable.empty() ? std::nullopt : optimised_ptx(link, optimisable);
  if (!optimised) {  // as with libcudadevrt, which cannot be optimised
    const auto others =
        std::ranges::stable_partition(optimisable, [](const Input* it) { return it->type == kLtoInput; });
    plain.insert(plain.end(), others.begin(), others.end());
    optimisable.erase(others.begin(), others.end());
    if (!optimisable.empty()) optimised = optimised_ptx(link, optimisable);
  }
  if (optimised) {
    sources.push_back(std::move(*optimised));
  } else {
    plain.insert(plain.end(), optimisable.begin(), optimisable.end());
  }
  // What an input without PTX defines is reported as missing if a kernel comes to it.
  for (const Input* input : plain) {
    if (auto found = ptx_in_image(std::as_bytes(std::span(input->bytes)), input->name, device_of(link)))
      std::ranges::move(*found, std::back_inserter(sources));
  }
  for (PtxSource& source : sources) {
    for (const std::string& option : link.options) {
      if (option == "-g" || option == "-O0") source.assembler_options += " " + option;
      if (option == "-fma=0") source.assembler_options += " --fmad false";
    }
  }
  return sources;
}

int linked_cubin(Handle handle, std::string& cubin) {
  if (const int error = fetch("nvJitLinkGetLinkedCubin", handle, cubin)) return error;
  Link& link = link_of(handle);
  if (!link.sources) link.sources = sources_of(link);
  cubin = cubin::with_ptx(std::move(cubin), *link.sources);
  return 0;
}

int create_link(Handle* handle, uint32_t count, const char** options) {
  const int error = call_original("nvJitLinkCreate", handle, count, options);
  if (error == 0) link_of(*handle) = {{options, options + count}};
  return error;
}

int destroy_link(Handle* handle) {
  if (handle != nullptr) {
    const std::lock_guard lock(mutex);
    links.erase(*handle);
  }
  return call_original("nvJitLinkDestroy", handle);
}

int add_data(Handle handle, int type, const char* data, size_t bytes, const char* name) {
  const int error = call_original("nvJitLinkAddData", handle, type, data, bytes, name);
  if (error == 0) link_of(handle).inputs.push_back({type, {data, bytes}, name != nullptr ? name : ""});
  return error;
}

int add_file(Handle handle, int type, const char* path) {
  const int error = call_original("nvJitLinkAddFile", handle, type, path);
  if (error != 0) return error;
  if (auto bytes = read_file(path, kMaxInputBytes))
    link_of(handle).inputs.push_back({type, std::move(*bytes), path});
  return 0;
}

void* wrapper_for(std::string_view name) {
  const std::pair<std::string_view, void*> wrappers[] = {
      {"nvrtcGetCUBINSize", reinterpret_cast<void*>(get_size<compiled_cubin>)},
      {"nvrtcGetCUBIN", reinterpret_cast<void*>(get_bytes<compiled_cubin>)},
      {"nvJitLinkCreate", reinterpret_cast<void*>(create_link)},
      {"nvJitLinkDestroy", reinterpret_cast<void*>(destroy_link)},
      {"nvJitLinkAddData", reinterpret_cast<void*>(add_data)},
      {"nvJitLinkAddFile", reinterpret_cast<void*>(add_file)},
      {"nvJitLinkGetLinkedCubinSize", reinterpret_cast<void*>(get_size<linked_cubin>)},
      {"nvJitLinkGetLinkedCubin", reinterpret_cast<void*>(get_bytes<linked_cubin>)},
  };
  for (const auto& [wrapped, wrapper] : wrappers) {
    if (wrapped == name) return wrapper;
  }
  return nullptr;
}

}  // namespace
}  // namespace ptxemu::runtime

void* ptxemu_wrap_compiler(const char* path, const char* symbol, void* original) {
  using namespace ptxemu::runtime;
  std::string_view name = symbol;  // such as __nvJitLinkCreate_13_0
  if (name.starts_with("__")) name.remove_prefix(2);
  name = name.substr(0, name.find('_'));
  const std::lock_guard lock(mutex);
  // A wrapper cannot tell which of two copies of a library it was called for, so only the first is wrapped.
  if (wrapped_libraries.try_emplace(name.starts_with("nvrtc") ? "nvrtc" : "nvJitLink", path).first->second !=
      path)
    return nullptr;
  originals[std::string(name)] = original;
  return wrapper_for(name);
}
