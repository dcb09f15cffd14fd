#include "emulator/jit/compiler/compile.h"

#include <llvm/AsmParser/Parser.h>
#include <llvm/ExecutionEngine/Orc/LLJIT.h>
#include <llvm/ExecutionEngine/Orc/RTDyldObjectLinkingLayer.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Pass.h>
#include <llvm/Support/BuryPointer.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Transforms/Scalar.h>

#include <array>
#include <cstdlib>

#include "emulator/jit/image.h"

namespace ptxemu::jit {
namespace {

namespace orc = llvm::orc;

// Sections side by side, so that they can be moved together. Pages that are not touched cost nothing.
struct Arena {
  static constexpr size_t kBytes = 256 << 20;
  static constexpr size_t kAlignment = 4096;

  std::unique_ptr<char, decltype(&std::free)> block{static_cast<char*>(std::calloc(kBytes + kAlignment, 1)),
                                                    &std::free};
  char* start = reinterpret_cast<char*>(llvm::alignTo(reinterpret_cast<uintptr_t>(block.get()), kAlignment));
  size_t used = 0;
};

class ArenaManager final : public llvm::RuntimeDyld::MemoryManager {
 public:
  explicit ArenaManager(Arena& arena) : arena_(arena) {}

  uint8_t* allocateCodeSection(uintptr_t bytes, unsigned alignment, unsigned /*section*/,
                               llvm::StringRef /*name*/) override {
    const size_t offset = llvm::alignTo(arena_.used, std::max(alignment, 64U));
    if (!arena_.block || offset + bytes > Arena::kBytes) return nullptr;
    arena_.used = offset + bytes;
    return reinterpret_cast<uint8_t*>(arena_.start + offset);
  }
  uint8_t* allocateDataSection(uintptr_t bytes, unsigned alignment, unsigned section, llvm::StringRef name,
                               bool /*read_only*/) override {
    return allocateCodeSection(bytes, alignment, section, name);
  }
  void registerEHFrames(uint8_t* /*frames*/, uint64_t /*address*/, size_t /*bytes*/) override {}
  void deregisterEHFrames() override {}
  bool finalizeMemory(std::string* /*error*/) override { return false; }

 private:
  Arena& arena_;
};

llvm::Expected<orc::ThreadSafeModule> parse(llvm::StringRef text) {
  auto context = std::make_unique<llvm::LLVMContext>();
#if LLVM_VERSION_MAJOR < 15
  context->enableOpaquePointers();
#endif
  llvm::SMDiagnostic diagnostic;
  std::unique_ptr<llvm::Module> module = llvm::parseAssemblyString(text, diagnostic, *context);
  std::string problem = (diagnostic.getMessage() + ": " + diagnostic.getLineContents()).str();
  llvm::raw_string_ostream stream(problem);
  if (!module || llvm::verifyModule(*module, &stream))
    return llvm::createStringError(std::errc::invalid_argument, "%s", stream.str().c_str());

  // The text is close to what the machine should do. More passes would cost time and undo that.
  llvm::legacy::PassManager passes;
  passes.add(llvm::createEarlyCSEPass());
  passes.add(llvm::createDeadCodeEliminationPass());
  passes.run(*module);
  return orc::ThreadSafeModule(std::move(module), std::move(context));
}

// LLVM 14 to 22 may give the wrong table to a vpternlog that has a merging mask and an operand in memory
// (llvm-project issue 157929). Any bytes that look like one count.
bool has_doubtful_vpternlog(std::string_view code) {
  constexpr size_t kBytes = 6;  // EVEX's four, the opcode and ModRM
  for (size_t at = 0; at + kBytes <= code.size(); ++at) {
    const auto byte = [&](size_t index) { return static_cast<unsigned char>(code[at + index]); };
    const bool is_vpternlog = byte(0) == 0x62 && (byte(1) & 7) == 3 && (byte(2) & 3) == 1 && byte(4) == 0x25;
    if (is_vpternlog && (byte(3) & 7) != 0 && (byte(3) & 0x80) == 0 && byte(5) < 0xc0) return true;
  }
  return false;
}

llvm::Expected<std::string> image_of(llvm::StringRef text) {
  llvm::Expected<orc::ThreadSafeModule> module = parse(text);
  if (!module) return module.takeError();

  // The text names its processor, so that the cache may be shared between machines.
  orc::JITTargetMachineBuilder machine(llvm::Triple("x86_64-unknown-linux-gnu"));
  machine.setRelocationModel(llvm::Reloc::PIC_).setCodeModel(llvm::CodeModel::Small);
  machine.getOptions().AllowFPOpFusion = llvm::FPOpFusion::Strict;
  Arena arena;
  auto jit = orc::LLJITBuilder()
                 .setJITTargetMachineBuilder(std::move(machine))
                 .setPlatformSetUp(orc::setUpInactivePlatform)
                 .setObjectLinkingLayerCreator([&](orc::ExecutionSession& session, const auto&...) {
                   return std::make_unique<orc::RTDyldObjectLinkingLayer>(
                       session, [&](const auto&...) { return std::make_unique<ArenaManager>(arena); });
                 })
                 .create();
  if (!jit) return jit.takeError();
  if (llvm::Error error = (*jit)->addIRModule(std::move(*module))) return error;
  // No library is offered, so code that calls one, and could not be moved, does not link.
  auto symbol = (*jit)->getExecutionSession().lookup({&(*jit)->getMainJITDylib()}, "routine");
  if (!symbol) return symbol.takeError();
  llvm::BuryPointer(std::move(*jit));  // a kernel is waiting

  const std::string_view code(arena.start, arena.used);
  ImageHeader header{};
  header.entry =
      orc::ExecutorAddr(symbol->getAddress()).getValue() - reinterpret_cast<uintptr_t>(arena.start);
  header.checksum = header.checksum_of(code);
  return std::string(reinterpret_cast<const char*>(&header), sizeof header).append(code);
}

}  // namespace

llvm::Expected<std::string> compile(llvm::StringRef text) {
  llvm::InitializeNativeTarget();
  llvm::InitializeNativeTargetAsmPrinter();
  // It can take as long as all the rest, and hosts reorder instructions anyway.
  const std::array<const char*, 2> options{"ptxemu-jit", "-enable-misched=false"};
  llvm::cl::ParseCommandLineOptions(options.size(), options.data());

  llvm::Expected<std::string> image = image_of(text);
  constexpr llvm::StringRef kAvx512 = "x86-64-v4";
  const size_t processor = text.find(kAvx512);
  if (!image || processor == llvm::StringRef::npos || !has_doubtful_vpternlog(*image)) return image;
  return image_of(text.str().replace(processor, kAvx512.size(), "x86-64-v3"));
}

}  // namespace ptxemu::jit
