#include "tools/gpu/inject/loaded_code.h"

#include <dlfcn.h>

#include "frontend/parser.h"
#include "support/files.h"

namespace ptxemu::gpu {

void Image::set_memory(const void* image, const ptx::Device& device) {
  device_ = device;
  // A library such as cuBLAS has hundreds of images, and few of them are ever wanted.
  Dl_info object{};
  const bool is_fatbin_wrapper = std::string_view(static_cast<const char*>(image), 4) == "\xB1\x43\x62\x46";
  if (is_fatbin_wrapper && dladdr(image, &object) != 0) {
    unread_ = image;
  } else {
    sources_ = ptx_in_image_at(image, "", device);
  }
}

void Image::set_file(const std::string& path, const ptx::Device& device) {
  constexpr uint64_t kMostBytes = uint64_t{1} << 31;
  const Result<std::string> bytes = read_file(path, kMostBytes);
  sources_ = bytes ? ptx_in_image(std::as_bytes(std::span(*bytes)), path, device) : bytes.error();
}

const Result<std::shared_ptr<const ptx::Module>>& Image::module() {
  if (module_) return *module_;
  if (unread_ != nullptr) sources_ = ptx_in_image_at(unread_, "", device_);
  Result<PtxSource> source = sources_ ? link_sources(*std::move(sources_)) : sources_.error();
  if (!source) return module_.emplace(source.error());
  assembler_options_ = source->assembler_options;
  return module_.emplace(ptx::parse_module(source->name, std::move(source->text)));
}

Image& LoadedCode::load(void* handle, bool is_library) {
  return *(images_[handle] = std::make_shared<Image>(handle, is_library));
}

void LoadedCode::derive(const void* handle, const void* from) {
  if (const auto found = images_.find(from); found != images_.end()) images_[handle] = found->second;
}

void LoadedCode::unload(const void* handle) {
  std::erase_if(images_, [gone = find(handle)](const auto& entry) { return entry.second.get() == gone; });
}

Image* LoadedCode::find(const void* handle) const {
  const auto found = images_.find(handle);
  return found != images_.end() ? found->second.get() : nullptr;
}

}  // namespace ptxemu::gpu
