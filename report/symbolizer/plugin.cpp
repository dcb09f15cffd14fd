#include "report/symbolizer/plugin.h"

#include <llvm/DebugInfo/Symbolize/Symbolize.h>

namespace {

llvm::symbolize::LLVMSymbolizer& symbolizer() {
  static auto* const instance = [] {
    llvm::symbolize::LLVMSymbolizer::Options options;
    options.Demangle = false;
    return new llvm::symbolize::LLVMSymbolizer(options);  // kept, as reports are made while a program exits
  }();
  return *instance;
}

const char* known(const std::string& text) { return text == llvm::DILineInfo::BadString ? "" : text.c_str(); }

}  // namespace

void ptxemu_symbolize(const char* object, uint64_t offset, PtxemuFrameHandler* handler, void* context) {
  auto frames = symbolizer().symbolizeInlinedCode(std::string(object),
                                                  {offset, llvm::object::SectionedAddress::UndefSection});
  if (!frames) return llvm::consumeError(frames.takeError());
  for (uint32_t i = 0; i < frames->getNumberOfFrames(); ++i) {
    const llvm::DILineInfo& frame = frames->getFrame(i);
    handler(context, known(frame.FunctionName), frame.Line != 0 ? known(frame.FileName) : "", frame.Line,
            frame.Column);
  }
}
