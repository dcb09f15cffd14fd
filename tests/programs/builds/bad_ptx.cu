// What the driver says to PTX that is wrong, or nearly so, by each way of loading it.
// nvcc: -lcuda
#include "show.h"

struct Log {
  char text[2000] = "";
  CUjit_option names[2] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  void* values[2] = {text, reinterpret_cast<void*>(sizeof text)};

  // In short: the status's number, and a + if the log says why.
  int note(CUresult result) const {
    std::printf(" %d%s", result, result != CUDA_SUCCESS && text[0] != '\0' ? "+" : "");
    return result;
  }
};

void load(const char* what, const std::string& text) {
  std::printf("%s: module", what);
  CUmodule module = nullptr;
  Log first;
  if (!first.note(cuModuleLoadDataEx(&module, text.c_str(), 2, first.names, first.values)))
    cuModuleUnload(module);

  std::printf(", library");
  CUlibrary library = nullptr;
  Log second;
  if (!second.note(
          cuLibraryLoadData(&library, text.c_str(), second.names, second.values, 2, nullptr, nullptr, 0))) {
    CUkernel found = nullptr;
    second.note(cuLibraryGetKernel(&found, library, "k"));
    second.note(cuLibraryGetModule(&module, library));
    cuLibraryUnload(library);
  }

  std::printf(", link");
  CUlinkState link = nullptr;
  Log third;
  cuLinkCreate(2, third.names, third.values, &link);
  void* image = nullptr;
  size_t bytes = 0;
  if (!third.note(cuLinkAddData(link, CU_JIT_INPUT_PTX, const_cast<char*>(text.c_str()), text.size() + 1,
                                "input", 0, nullptr, nullptr)) &&
      !third.note(of_link(cuLinkComplete(link, &image, &bytes))))
    Log().note(cuModuleLoadData(&module, image));
  cuLinkDestroy(link);
  std::printf("\n");
}

std::string taking(int bytes) {
  return ".entry k(.param .align 4 .b8 a[" + std::to_string(bytes) + "]) { ret; }";
}

std::string using_array(const std::string& space, int bytes) {
  return kernel(space + " .align 4 .b8 x[" + std::to_string(bytes) + "]; ld.global.u64 e, [d];" +
                "mov.u64 d, x; add.u64 e, e, d; ld.volatile" + space + ".u32 r, [e]; st.volatile" + space +
                ".u32 [d], r;");
}

std::string constants(int bytes) {
  return ".const .align 4 .b8 c[" + std::to_string(bytes) + "];\n" +
         kernel("ld.const.u32 r, [c]; st.global.u32 [d], r;");
}

void headers() {
  const std::string empty = kernel("");
  for (const char* version : {"9.0", "9.1", "10.0", "8.9", "7.9", "7.8", "7.7", "0.9"})
    load((std::string("version ") + version).c_str(), header(version) + empty);
  for (const char* target :
       {"sm_20", "sm_35", "sm_52", "sm_89", "sm_90a", "sm_90f", "sm_91", "sm_80a", "sm_100", "sm_120",
        "sm_100a", "compute_90", "gfx90a", "sm_90, debug", "sm_90, fast", "sm_90, texmode_independent",
        "sm_90, map_f64_to_f32", "texmode_unified"})
    load((std::string("target ") + target).c_str(), header("9.0", target) + empty);
  load("sm_90a in 7.8", header("7.8", "sm_90a") + empty);
  load("sm_80 in 6.5", header("6.5", "sm_80") + empty);
  load("no version", ".target sm_90\n.address_size 64\n" + empty);
  load("no target", ".version 8.0\n.address_size 64\n" + empty);
  load("32-bit addresses", ".version 8.0\n.target sm_90\n.address_size 32\n.entry k() { ret; }");
  load("no kernel", header());
  load("nothing", "");
  load("words", "some words");
  load("byte order mark", "\xEF\xBB\xBF" + header() + empty);
  load("CRLF", ".version 8.0\r\n.target sm_90\r\n.address_size 64\r\n.entry k() {\r\nret;\r\n}\r\n");
  load("accent in a comment", header() + "// caf\xC3\xA9\n" + empty);
}

void instructions() {
  load("unknown opcode", header() + kernel("frob.b32 r, r;"));
  load("wrong type", header() + kernel("add.u32 r, d, r;"));
  load("undeclared register", header() + kernel("mov.u32 t, 1;"));
  load("missing label", header() + kernel("bra away;"));
  load("missing brace", header() + ".entry k() { ret;");
  load("bad code in an unused function", header() + ".func f() { frob; ret; }\n" + kernel(""));
  load("redux for sm_75", header("8.0", "sm_75") + kernel("redux.sync.add.u32 r, r, -1;"));
  load("redux for sm_80", header("8.0", "sm_80") + kernel("redux.sync.add.u32 r, r, -1;"));
  load("elect in 7.8", header("7.8") + kernel("elect.sync r|p, -1;"));
  load("wgmma for sm_90", header() + kernel("wgmma.fence.sync.aligned;"));
  load("wgmma for sm_90a", header("8.0", "sm_90a") + kernel("wgmma.fence.sync.aligned;"));
  load("f32x2 for sm_90", header("9.0") + kernel("add.f32x2 e, e, e;"));
  load("shfl without sync for sm_90", header() + kernel("shfl.up.b32 r, r, 1, 0;"));
  load("shfl without sync for sm_60", header("8.0", "sm_60") + kernel("shfl.up.b32 r, r, 1, 0;"));
  load("clusterid for sm_80", header("8.0", "sm_80") + kernel("mov.u32 r, %clusterid.x;"));
  load("aggr_smem_size in 8.0", header() + kernel("mov.u32 r, %aggr_smem_size;"));
  load("barrier 16", header() + kernel("bar.sync 16;"));
  load("cluster directive for sm_80", header("8.0", "sm_80") + kernel("", ".reqnctapercluster 2"));
}

void limits() {
  for (const int bytes : {49152, 49156, 232448, 240000}) {
    load(("shared " + std::to_string(bytes)).c_str(), header() + using_array(".shared", bytes));
    load("  for sm_90a", header("8.0", "sm_90a") + using_array(".shared", bytes));
  }
  load("unused shared", header() + ".shared .b8 x[100000];\n" + kernel(""));
  for (const int bytes : {65536, 65540})
    load(("const " + std::to_string(bytes)).c_str(), header() + constants(bytes));
  load("unused const", header() + ".const .b8 x[100000];\n" + kernel(""));
  for (const int bytes : {4096, 4352, 4356, 32764, 32768}) {
    load(("parameters " + std::to_string(bytes)).c_str(), header("8.1") + taking(bytes));
    load("  in 8.0", header("8.0") + taking(bytes));
  }
  load("parameters 5000 for sm_60", header("8.1", "sm_60") + taking(5000));
  load("local 600000", header() + using_array(".local", 600000));
  load("global of a terabyte", header() + ".visible .global .b8 x[1000000000000];\n" + kernel(""));
  for (const char* directives : {".maxntid 2048", ".reqntid 2048", ".maxntid 0", ".maxntid 64 .reqntid 64",
                                 ".maxnreg 300", ".maxnreg 0", ".reqnctapercluster 32",
                                 ".reqnctapercluster 2 .maxclusterrank 2", ".blocksareclusters", ".noreturn"})
    load(directives, header("9.0") + kernel("", directives));
}

void symbols() {
  const std::string call = kernel("call f;");
  load("extern function", header() + ".extern .func f();\n" + call);
  load("declared function", header() + ".func f();\n" + call);
  load("unused extern function", header() + ".extern .func f();\n" + kernel(""));
  load("unused declared function", header() + ".func f();\n" + kernel(""));
  load("extern function behind an unused one",
       header() + ".extern .func f();\n.func g() { call f; ret; }\n" + kernel(""));
  load("extern function behind a visible one",
       header() + ".extern .func f();\n.visible .func g() { call f; ret; }\n" + kernel(""));
  load("address of an extern function",
       header() + ".extern .func f();\n" + kernel("mov.u64 e, f; st.u64 [d], e;"));
  load("extern variable",
       header() + ".extern .global .u32 x;\n" + kernel("ld.global.u32 r, [x]; st.u32 [d], r;"));
  load("unused extern variable", header() + ".extern .global .u32 x;\n" + kernel(""));
  load("two kernels of one name", header() + kernel("") + kernel(""));
}

// The driver's compiler finds these only once it generates code.
void calls() {
  for (const std::string type : {"pred", "b8", "s8", "u16", "f16", "v2 .u16"}) {
    const std::string call = kernel(".reg ." + type + " x; call f, (x);");
    load(("a ." + type + " parameter").c_str(), header() + ".func f(.reg ." + type + " y) { ret; }\n" + call);
  }
  const std::string narrow = ".func (.param .u8 y) f() { ret; }\n";
  load("a .u8 result", header() + narrow + kernel(".param .u8 x; call (x), f;"));
  load("  unused", header() + narrow + kernel(""));
  load("  with its address taken", header() + narrow + kernel("mov.u64 e, f; st.u64 [d], e;"));
  load("a .u8 array",
       header() + ".func f(.param .u8 y[2]) { ret; }\n" + kernel(".param .u8 x[2]; call f, (x);"));
  load("a .u16 prototype", header() + kernel("q: .callprototype _(.reg .u16 _); call d, (h), q;"));
  load("  unused", header() + kernel("q: .callprototype _(.reg .u16 _);"));
  load("a prototype with two results",
       header() + kernel("q: .callprototype (.reg .b32 _, .reg .b32 _) _(); call (r, s), d, q;"));

  const std::string two = header() + ".func (.reg .b32 x, .reg .b32 y) g() { ret; }\n";
  load("two results", two + kernel("call (r, s), g;"));
  load("  and a .u8 one", two + narrow + kernel(".param .u8 x; call (x), f;"));
  load("  and recursion", two + ".func f() { call f; ret; }\n" + kernel("call f;"));
  load("  and unused recursion", two + ".func f() { call f; ret; }\n" + kernel(""));
  load("  and a call by address", two + kernel("q: .callprototype _(); call d, q;"));
  load("  and an address", two + ".func f() { ret; }\n" + kernel("mov.u64 e, f; st.u64 [d], e;"));
  load("  and malloc",
       two + ".extern .func (.param .b64 y) malloc(.param .b64 x);\n" + kernel("call (e), malloc, (d);"));
}

void registers() {
  std::string multiply = ".reg .f32 a<128>; wgmma.mma_async.sync.aligned.m64n256k16.f32.f16.f16 {a0";
  for (int i = 1; i < 128; ++i) multiply += ", a" + std::to_string(i);
  multiply += "}, d, d, 1, 1, 1, 0, 0; st.f32 [d], a0;";
  for (const char* bound : {".maxntid 384", ".maxntid 512", ".maxnreg 152", ".maxnreg 160"})
    load((std::string("wgmma with ") + bound).c_str(), header("8.0", "sm_90a") + kernel(multiply, bound));
  for (const char* bound : {".maxnreg 64", ".maxnreg 168"}) {
    load((std::string("setmaxnreg.dec with ") + bound).c_str(),
         header("8.0", "sm_90a") + kernel("setmaxnreg.dec.sync.aligned.u32 128; st.u64 [d], d;", bound));
  }
}

int main() {
  std::setvbuf(stdout, nullptr, _IONBF, 0);
  cudaFree(nullptr);
  headers();
  instructions();
  limits();
  symbols();
  registers();
  calls();
}
