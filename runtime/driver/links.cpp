// The driver's linker. What a device would get is a cubin. PTX serves the same ends: to be loaded, here or
// there.
#include <span>

#include "emulator/common/gpu_choice.h"
#include "frontend/images.h"
#include "frontend/parser.h"
#include "numerics/float_environment.h"
#include "runtime/core/environment.h"
#include "runtime/core/kernels/acceptance.h"
#include "runtime/driver/core_call.h"

using namespace ptxemu;
using namespace ptxemu::runtime;
using namespace ptxemu::runtime::driver;

namespace {

struct LinkState {
  JitOptions options;
  std::vector<PtxSource> sources;
  LinkSymbols symbols;
  ApiResult<> consistent;
  std::string result;
};

HandleTable<LinkState> link_states;

CUresult link_api(ApiName name, CUlinkState handle, const auto& body) {
  return driver_api(name, Needs::Initialization, [&](ApiCall&) -> ApiResult<> {
    const std::shared_ptr<LinkState> link = link_states.find(handle);
    if (!link) return Failure{Status::InvalidHandle};
    const numerics::DefaultFloatEnvironment float_environment;
    const ApiResult<> outcome = body(*link);
    if (!outcome && !outcome.error().is_our_gap && !outcome.error().reason.empty())
      note_for_run("the driver's linker refuses its input: " + outcome.error().reason);
    return link->options.logged(outcome);
  });
}

ApiResult<> add_input(LinkState& link, CUjitInputType type, const std::string& image, const char* name,
                      const ApiResult<JitOptions>& own_options) {
  if (type == CU_JIT_INPUT_NVVM) return unsupported("the driver's linker does not take NVVM: use nvJitLink");
  if (static_cast<unsigned>(type) >= CU_JIT_NUM_INPUT_TYPES) return invalid_value();
  if (!own_options) return own_options.error();
  if (!link.result.empty()) return invalid_value("the link is complete");
  const bool is_ptx =
      is_text(image.c_str()) && !image.starts_with("!<arch>") && image.find(".version") != std::string::npos;
  if (is_ptx && type != CU_JIT_INPUT_PTX && type != CU_JIT_INPUT_FATBINARY)
    return Failure{type == CU_JIT_INPUT_CUBIN ? Status::InvalidImage : Status::Unknown,
                   "PTX needs the type CU_JIT_INPUT_PTX"};
  auto sources =
      ptx_in_image(std::as_bytes(std::span(image)), name != nullptr ? name : "", device_of(visible_gpu()));
  // A library without PTX, such as the device runtime, is missed only if something of it is needed.
  if (!sources && sources.error().kind == ErrorKind::Unsupported && type == CU_JIT_INPUT_LIBRARY) return {};
  if (!sources) return failure_to_find_ptx(sources.error());

  JitOptions options = link.options;
  options.assembler_options += own_options->assembler_options;
  options.is_contradictory |= own_options->is_contradictory;
  for (PtxSource& source : *sources) {
    if (is_ptx && !source.is_compiled) {
      const auto module = own_options->logged(accept_text(source, options, Purpose::Link));
      if (!module) return module.error();
      if (auto added = link.symbols.add(**module); !added) return link.consistent = added;
    }
    if (!source.is_compiled) source.assembler_options += options.assembler_options;
    if (!source.remark.empty()) note_for_run(source.remark);
    link.sources.push_back(std::move(source));
  }
  return {};
}

ApiResult<> complete(LinkState& link) {
  if (!link.result.empty()) return Failure{Status::InvalidHandle, "the link is complete"};
  if (!link.consistent) return link.consistent;
  if (link.sources.empty())
    link.sources.push_back({"empty.ptx", ".version 8.0\n.target sm_80\n.address_size 64\n"});
  if (!device_of(visible_gpu())
           .takes_machine_code({link.options.architecture.value_or(visible_gpu().architecture)}))
    return Failure{Status::NoImageForDevice,
                   std::string("CU_JIT_TARGET is not that of ") + visible_gpu().title};
  const auto linked = link_sources(link.sources);
  if (!linked) return Failure{Status::InvalidSource, to_string(linked.error())};
  const auto module = ptx::parse_module(linked->name, linked->text);
  if (!module) return unsupported("cannot read the PTX: " + to_string(module.error()), Status::InvalidPtx);
  if (auto accepted = accept_linked(**module); !accepted) return accepted;
  link.result = as_linked_image(*linked);
  return {};
}

}  // namespace

CUresult cuLinkCreate(unsigned count, CUjit_option* names, void** values, CUlinkState* handle) {
  return driver_api(__func__, [&](ApiCall&) -> ApiResult<> {
    if (handle == nullptr) return invalid_value();
    auto options = JitOptions::read(count, names, values);
    if (!options) return options.error();
    return give(handle, static_cast<CUlinkState>(
                            link_states.add(std::make_shared<LinkState>(LinkState{*std::move(options)}))));
  });
}

CUresult cuLinkAddData(CUlinkState handle, CUjitInputType type, void* image, size_t bytes, const char* name,
                       unsigned count, CUjit_option* names, void** values) {
  return link_api(__func__, handle, [&](LinkState& link) -> ApiResult<> {
    if (image == nullptr || bytes == 0) return invalid_value();
    return add_input(link, type, std::string(static_cast<const char*>(image), bytes), name,
                     JitOptions::read(count, names, values, JitOptions::Use::LinkInput));
  });
}

CUresult cuLinkAddFile(CUlinkState handle, CUjitInputType type, const char* path, unsigned count,
                       CUjit_option* names, void** values) {
  return link_api(__func__, handle, [&](LinkState& link) -> ApiResult<> {
    if (path == nullptr) return invalid_value();
    const auto image = read_image(path);
    if (!image) return image.error();
    return add_input(link, type, *image, path,
                     JitOptions::read(count, names, values, JitOptions::Use::LinkInput));
  });
}

CUresult cuLinkComplete(CUlinkState handle, void** image, size_t* bytes) {
  return link_api(__func__, handle, [&](LinkState& link) -> ApiResult<> {
    if (auto completed = complete(link); !completed) return completed;
    if (image != nullptr) *image = link.result.data();
    if (bytes != nullptr) *bytes = link.result.size() + 1;
    return {};
  });
}

CUresult cuLinkDestroy(CUlinkState handle) {
  return forward_handle(
      __func__, [&] { return link_states.remove(handle) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE; });
}
