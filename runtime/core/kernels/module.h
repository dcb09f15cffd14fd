// Device code as a program hands it over. Nothing is decompressed or parsed until it is used.
#pragma once

#include <array>
#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "emulator/emulator.h"
#include "frontend/cubin.h"
#include "runtime/core/handle_table.h"
#include "runtime/core/kernels/figures.h"
#include "runtime/core/kernels/jit_options.h"
#include "runtime/core/kernels/launch_graph.h"
#include "runtime/core/status.h"

namespace ptxemu::runtime {

struct DriverContext;
struct Function;

Failure failure_to_find_ptx(const Error& error);
ApiResult<std::string> read_image(const std::string& path);

// Safe from any thread.
class Module : public std::enable_shared_from_this<Module> {
 public:
  // `image` is nvcc's fatbin wrapper, which stays where it is until forget_image().
  static std::shared_ptr<Module> embedded(const void* image, Notes notes);
  // `image` is a fatbin, a wrapper, a cubin or PTX text, which the caller may free at once. As on a device,
  // what is wrong with it shows when it is first used, and then goes to the options' log too.
  static std::shared_ptr<Module> copied(const void* image, JitOptions options, Notes notes);
  static ApiResult<std::shared_ptr<Module>> from_file(const std::string& path, JitOptions options,
                                                      Notes notes);

  void forget_image();
  // The program reaches a __managed__ variable through a pointer, which load() sets.
  void add_managed(std::string name, void** pointer);

  ApiResult<std::shared_ptr<const ptx::Module>> source();
  // Each context has its own variables, but for managed ones. Unless the module belongs to a context, the
  // one meant is `context`, or else the current one.
  ApiResult<std::shared_ptr<LoadedModule>> load(Emulator& emulator, const HostCallRef& call,
                                                const DriverContext* context = nullptr);
  // The current context if it is loaded there or nowhere, and else one in which it is.
  const DriverContext* home();
  std::shared_ptr<Function> function(const std::string& name);  // the same one, while anybody holds it
  void unload_ended();                                          // from the contexts that have
  std::atomic<bool> is_library = false;                         // so cuModuleUnload may not unload it
  FigureSource& figures() { return *figures_; }                 // once it has been loaded
  LaunchGraph& launch_graph() { return *launch_graph_; }        // likewise
  const void* embedded_image() const { return image_; }
  bool is_direct() const { return is_direct_; }

  // For a module that has no host program, and that its owner loads. It fails if the PTX breaks a rule.
  static Result<std::shared_ptr<Module>> direct(std::shared_ptr<const ptx::Module> source,
                                                std::string assembler_options, const GpuModel& gpu,
                                                Notes notes);

 private:
  void hold(Result<std::vector<PtxSource>> sources, std::span<const std::byte> cubin);
  ApiResult<std::shared_ptr<const ptx::Module>> parse_once();
  ApiResult<std::shared_ptr<const ptx::Module>> parse();

  std::mutex mutex_;
  const void* image_ = nullptr;
  std::string path_;
  std::vector<PtxSource> sources_;  // until they are parsed
  bool is_text_ = false;            // as opposed to code that nvcc has packed
  bool is_direct_ = false;
  JitOptions options_;
  Notes notes_;
  std::string assembler_options_;
  std::unique_ptr<FigureSource> figures_;
  std::unique_ptr<LaunchGraph> launch_graph_;
  std::map<std::string, std::weak_ptr<Function>> functions_;
  std::optional<ApiResult<std::shared_ptr<const ptx::Module>>> parsed_;
  std::map<const DriverContext*, std::shared_ptr<LoadedModule>> loaded_;
  std::vector<std::shared_ptr<LoadedModule>> sharing_managed_;  // the end of any would release those
  std::vector<AllocationRef> managed_variables_;
  std::map<std::string, void**> managed_;
};

// A kernel that a program has a name for, and the attributes that it has set on it.
struct Function {
  static constexpr int kUnset = -1;

  Function(std::shared_ptr<Module> owner, std::string mangled)
      : module(std::move(owner)), name(std::move(mangled)) {}

  const std::shared_ptr<Module> module;
  const std::string name;
  std::atomic<int> max_dynamic_shared_bytes = kUnset;
  std::atomic<int> shared_carveout_percent = kUnset;
  std::atomic<int> cache_preference = 0;  // a cudaFuncCache
  std::array<std::atomic<uint32_t>, 3> required_cluster{};
  std::atomic<bool> allows_large_clusters = false;
  std::atomic<int> cluster_policy = 0;
};

struct Symbol {
  std::shared_ptr<Module> module;
  std::string name;
};

// What a program has registered or loaded.
class ModuleRegistry {
 public:
  void* add(std::shared_ptr<Module> module) { return modules_.add(std::move(module)); }
  std::shared_ptr<Module> module(const void* handle) const { return modules_.find(handle); }
  bool remove(const void* handle);
  void unload_ended();

  // The function's address is its handle. `host_stub`, if any, finds it too.
  Function* add_function(const std::shared_ptr<Module>& module, const std::string& name,
                         const void* host_stub);
  std::shared_ptr<Function> function(const void* handle_or_stub) const {
    return functions_.find(handle_or_stub);
  }

  // A handle that stands for the function in one context only.
  void* bind(const std::shared_ptr<Function>& function, const DriverContext* context);
  const DriverContext* context_of(const void* handle) const;  // null unless it is such a one

  void add_symbol(const std::shared_ptr<Module>& module, std::string name, const void* host_variable);
  std::shared_ptr<Symbol> symbol(const void* host_variable) const { return symbols_.find(host_variable); }
  std::vector<std::span<const std::byte>> embedded_fatbins() const;

 private:
  struct Binding {
    const DriverContext* context;
  };
  struct Members {
    std::vector<const void*> handles;
    std::map<std::pair<const Function*, const DriverContext*>, std::shared_ptr<Binding>> bindings;
  };

  HandleTable<Module> modules_;
  HandleTable<Function> functions_;
  HandleTable<Binding> bindings_;
  HandleTable<Symbol> symbols_;
  std::mutex mutex_;
  std::map<const void*, Members> members_;  // by module
};

}  // namespace ptxemu::runtime
