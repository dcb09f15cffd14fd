#include "frontend/source_map.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <set>
#include <span>

#include "frontend/text.h"

namespace ptxemu {
namespace {

constexpr const char* kLibraryPathsVariable = "PTXEMU_LIBRARY_PATHS";  // more, with colons between

// Each is a run of whole path components, where * stands for any text within one. A leading slash ties it to
// the root.
constexpr auto kLibraryPaths = std::to_array<std::string_view>({
    // The system's headers, where Debian also puts the toolkit's.
    "/usr/include",
    "/usr/lib/cuda",
    "/usr/lib/nvidia-cuda-toolkit",
    // The toolkit, from NVIDIA's installers, Arch, the HPC SDK, conda and pip.
    "/usr/local/cuda/include",
    "/usr/local/cuda-*/include",
    "/opt/cuda/include",
    "/opt/cuda-*/include",
    "hpc_sdk/*/*/cuda",
    "targets/*-linux/include",
    "*-packages/nvidia",
    "nvidia/cu1*/include",
    "nvidia/cuda_*/include",
    // CCCL, in a toolkit or fetched beside a project.
    "include/cccl",
    "include/thrust",
    "include/cub",
    "include/cuda/std",
    "include/cuda/__*",
    "libcudacxx/include",
    "thrust/thrust",
    "cub/cub",
    "thrust/detail",
    "thrust/system",
    // Parts of a toolkit that is installed anywhere else.
    "include/crt/*.h",
    "include/crt/*.hpp",
    "include/cooperative_groups/details",
    // Libraries of headers whose kernels run their users' code.
    "Kokkos_*.hpp",
    "kokkos*/core/src",
    "kokkos*/tpls",
    "desul/atomics",
    "include/cutlass",
    "include/cute",
    "include/ATen",
    "include/c10",
    "aten/src/ATen",
    // Python's frameworks.
    "*-packages/torch",
    "*-packages/triton",
    "*-packages/cupy",
    "*-packages/numba",
    "*-packages/numba_cuda",
    // Compilers' own headers.
    "triton/language",
    "include/c++",
    "libstdc++-v3",
    "lib*/gcc/*/*/include*",
    "lib*/clang/*/include",
});

// The toolkit's headers that hold device code, for when only the name tells: they lie directly in "include".
constexpr auto kToolkitHeaders = std::to_array<std::string_view>({
    "cooperative_groups.h",
    "cuda_awbarrier*.h",
    "cuda_bf16.h*",
    "cuda_device_runtime_api.h",
    "cuda_fp16.h*",
    "cuda_fp4.h*",
    "cuda_fp6.h*",
    "cuda_fp8.h*",
    "cuda_pipeline*.h",
    "cuda_runtime.h",
    "cuda_runtime_api.h",
    "cuComplex.h",
    "curand_*.h",
    "device_atomic_functions.h*",
    "sm_*_functions.h*",
    "sm_*_intrinsics.h*",
    "surface_indirect_functions.h",
    "texture_indirect_functions.h",
    "vector_functions.h*",
    "vector_types.h",
});

constexpr auto kGeneratedFiles =
    std::to_array<std::string_view>({"tmpxft_*", "*.cudafe1.*", "__clang_cuda_*.h", "<built-in>"});

bool matches(std::string_view pattern, std::string_view text) {
  const size_t star = pattern.find('*');
  if (star == std::string_view::npos) return pattern == text;
  if (!text.starts_with(pattern.substr(0, star))) return false;
  for (size_t resume = star; resume <= text.size(); ++resume) {
    if (matches(pattern.substr(star + 1), text.substr(resume))) return true;
  }
  return false;
}

bool matches_any(std::span<const std::string_view> patterns, std::string_view text) {
  return std::ranges::any_of(patterns, [&](std::string_view pattern) { return matches(pattern, text); });
}

// nvcc records paths such as /usr/local/cuda/bin/../include/cuda_fp16.hpp.
std::vector<std::string_view> normal_components(std::string_view path) {
  std::vector<std::string_view> components;
  for (const std::string_view component : ptx::split(path, '/')) {
    if (component == ".." && !components.empty() && components.back() != "..") {
      components.pop_back();
    } else if (component != ".") {
      components.push_back(component);
    }
  }
  return components;
}

// nvcc leaves the line off a 64-bit division that it has split in two. That cannot be before its operands'.
const ptx::Instruction* latest_supplier(const ptx::Module& module, const ptx::Function& function,
                                        const ptx::Instruction& division, const ptx::Instruction* latest) {
  constexpr ptrdiff_t kFarthest = 32;
  std::set<uint32_t> wanted;
  const auto want_sources = [&](const ptx::Instruction& instruction) {
    for (const ptx::Operand& source : std::span(instruction.operands).subspan(1)) {
      if (source.kind == ptx::Operand::Kind::Register) wanted.insert(source.index);
    }
  };
  want_sources(division);
  for (const ptx::Instruction* at = &division; at != function.body.data() && &division - at < kFarthest;) {
    const std::vector<ptx::Operand>& operands = (--at)->operands;
    if (operands.empty() || operands.front().kind != ptx::Operand::Kind::Register ||
        !wanted.contains(operands.front().index))
      continue;
    const ptx::Location& own = module.locations[at->location];
    const ptx::Location& best = module.locations[latest->location];
    if (own.line == 0) want_sources(*at);
    if (own.file == best.file && own.inlined_at == best.inlined_at && own.line > best.line) latest = at;
  }
  return latest;
}

}  // namespace

std::vector<SourceFrame> inline_stack(const ptx::Module& module, const ptx::Function& function,
                                      const ptx::Instruction& instruction) {
  std::vector<SourceFrame> stack;
  for (uint32_t index = instruction.location; index != 0; index = module.locations[index].inlined_at) {
    const ptx::Location& location = module.locations[index];
    const auto file = module.files.find(location.file);
    stack.push_back({location.inlined_at == 0 ? function.name : location.function,
                     file == module.files.end() ? "" : file->second, location.line, location.column});
  }
  return stack;
}

std::vector<SourceFrame> source_stack(const ptx::Module& module, const ptx::Function& function,
                                      const ptx::Instruction& instruction) {
  const ptx::Instruction* const first = function.body.data();
  const ptx::Instruction* at = &instruction;
  const bool has_no_line = instruction.location != 0 && module.locations[instruction.location].line == 0;
  while (at != first && at->location != 0 && module.locations[at->location].line == 0) --at;
  if (has_no_line && instruction.operands.size() == 3 && instruction.is_one_of({"div", "rem"}))
    at = latest_supplier(module, function, instruction, at);
  std::vector<SourceFrame> stack = inline_stack(module, function, *at);
  if (stack.size() != 1 || !is_library_file(stack.front().file)) return stack;

  // A function's first line says whose it is.
  const auto head =
      std::ranges::find_if(function.body, [](const ptx::Instruction& each) { return each.location != 0; });
  const std::vector<SourceFrame> own = inline_stack(module, function, *head);
  if (is_library_file(own.back().file)) return stack;
  const ptx::Location& start = module.locations[head->location];
  while (at != &*head &&
         (module.locations[at->location].file != start.file || module.locations[at->location].line == 0))
    --at;
  stack.front().function.clear();
  stack.push_back(inline_stack(module, function, *at).back());
  return stack;
}

void add_library_path(const std::string& pattern) {
  const char* known = std::getenv(kLibraryPathsVariable);
  if (known == nullptr || std::ranges::count(ptx::split(known, ':'), pattern) == 0)
    setenv(kLibraryPathsVariable, (known != nullptr ? known + (":" + pattern) : pattern).c_str(), 1);
}

bool is_library_file(std::string_view path) {
  const std::vector<std::string_view> components = normal_components(path);
  if (components.empty()) return false;
  if (matches_any(kGeneratedFiles, components.back())) return true;
  if (components.size() >= 2 && components[components.size() - 2] == "include" &&
      matches_any(kToolkitHeaders, components.back())) {
    return true;
  }
  const auto lies_in = [&](std::string_view library) {
    const std::vector<std::string_view> patterns = ptx::split(library, '/');
    if (patterns.empty()) return false;
    const auto found = std::search(components.begin(), components.end(), patterns.begin(), patterns.end(),
                                   [](auto component, auto pattern) { return matches(pattern, component); });
    return library.starts_with('/') ? path.starts_with('/') && found == components.begin()
                                    : found != components.end();
  };
  const char* users = std::getenv(kLibraryPathsVariable);
  return std::ranges::any_of(kLibraryPaths, lies_in) ||
         (users != nullptr && std::ranges::any_of(ptx::split(users, ':'), lies_in));
}

bool is_package_file(std::string_view path) { return path.find("-packages/") != std::string_view::npos; }

bool is_script_file(std::string_view path) {
  return path.ends_with(".py") || (path.starts_with('<') && !is_library_file(path));  // such as <stdin>
}

std::optional<SourceFrame> user_frame(const ptx::Module& module, const ptx::Function& function,
                                      const ptx::Instruction& instruction) {
  const std::vector<SourceFrame> stack = source_stack(module, function, instruction);
  const SourceFrame* frame = user_frame(stack);
  return frame != nullptr ? std::optional(*frame) : std::nullopt;
}

const SourceFrame* user_frame(const std::vector<SourceFrame>& stack) {
  const SourceFrame* outermost = nullptr;
  const SourceFrame* in_package = nullptr;
  for (const SourceFrame& frame : stack) {
    if (frame.line == 0 || frame.file.empty()) continue;
    outermost = &frame;
    if (is_library_file(frame.file)) continue;
    if (!is_package_file(frame.file)) return &frame;
    if (in_package == nullptr) in_package = &frame;
  }
  return in_package != nullptr ? in_package : outermost;
}

}  // namespace ptxemu
