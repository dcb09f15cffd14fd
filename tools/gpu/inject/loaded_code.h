#pragma once

#include <map>
#include <memory>
#include <optional>

#include "frontend/images.h"
#include "frontend/module.h"

namespace ptxemu::gpu {

// What the program has given to the driver as one module or library.
class Image {
 public:
  Image(void* handle, bool is_library) : handle_(handle), is_library_(is_library) {}

  // Reads it now, unless it is part of the program's own files and so will stay.
  void set_memory(const void* image, const ptx::Device& device);
  void set_file(const std::string& path, const ptx::Device& device);

  void* handle() const { return handle_; }
  bool is_library() const { return is_library_; }
  const Result<std::shared_ptr<const ptx::Module>>& module();  // parsed on first use
  const std::string& assembler_options() const { return assembler_options_; }

  std::optional<uint32_t> captured_as;

 private:
  ptx::Device device_;
  void* handle_;
  bool is_library_;
  const void* unread_ = nullptr;
  Result<std::vector<PtxSource>> sources_ = Error{};
  std::optional<Result<std::shared_ptr<const ptx::Module>>> module_;
  std::string assembler_options_;
};

// Leads from the driver's handles, of libraries, modules, kernels and functions alike, to their images.
class LoadedCode {
 public:
  Image& load(void* handle, bool is_library);
  void derive(const void* handle, const void* from);
  void unload(const void* handle);
  Image* find(const void* handle) const;

 private:
  std::map<const void*, std::shared_ptr<Image>> images_;
};

}  // namespace ptxemu::gpu
