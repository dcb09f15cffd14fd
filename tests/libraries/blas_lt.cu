// nvcc: -lcublasLt
// cuBLASLt's types, epilogues, scales and layouts.
#include <cublasLt.h>

#include "probe.h"

namespace {

cublasLtHandle_t h;
constexpr size_t kWorkspaceBytes = 32 << 20;
void* workspace;

struct Layout {
  Layout(cudaDataType type, bool is_transposed, int rows, int columns, cublasLtOrder_t order, int padding,
         int batch, bool by_pointers) {
    if (is_transposed) std::swap(rows, columns);
    const int64_t ld = (order == CUBLASLT_ORDER_ROW ? columns : rows) + padding;
    const int64_t stride = 4096;
    OK(cublasLtMatrixLayoutCreate(&handle, type, rows, columns, ld));
    set(CUBLASLT_MATRIX_LAYOUT_ORDER, order);
    set(CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, batch);
    set(CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, stride);
    if (by_pointers) set(CUBLASLT_MATRIX_LAYOUT_BATCH_MODE, CUBLASLT_BATCH_MODE_POINTER_ARRAY);
  }
  ~Layout() { cublasLtMatrixLayoutDestroy(handle); }

  template <class T>
  void set(cublasLtMatrixLayoutAttribute_t attribute, T value) {
    OK(cublasLtMatrixLayoutSetAttribute(handle, attribute, &value, sizeof value));
  }
  operator cublasLtMatrixLayout_t() const { return handle; }

  cublasLtMatrixLayout_t handle;
};

struct Product {
  int compute = CUBLAS_COMPUTE_32F;
  cudaDataType scale = CUDA_R_32F, a = CUDA_R_32F, b = a, c = a, d = c;
  int m = 32, n = 16, k = 48, padding = 16, batch = 1;
  int transa = 1, transb = 0, epilogue = 1, mode = 0, bias_type = -1, aux_type = -1, scale_modes[2] = {};
  cublasLtOrder_t orders[3] = {};
  int scaled = 0;  // a bit for each of A, B, C, D, the largest of D, and both for the auxiliary
  double alpha = 0.25, beta = 0.5;
  bool by_pointers = false, has_stray_bias = false;

  // Returns "-" if it is not supported, and otherwise the status.
  std::string ask(const std::string& name) const {
    const size_t count = std::max(4096 * batch, (std::max(m, n) + padding) * (std::max({m, n, k}) + padding));
    const bool is_fp8 = a == CUDA_R_8F_E4M3 || a == CUDA_R_8F_E5M2;
    const cudaDataType usual_bias = is_fp8 ? (c == CUDA_R_16F ? c : CUDA_R_16BF) : d == CUDA_R_8I ? scale : d;
    const bool has_mask = epilogue > 128 && (epilogue & 10) != 0;
    const Array as = filled(a, count, 1), bs = filled(b, count, 2), cs = filled(c, count, 3),
                ds = filled(d, count, 4);
    const Array bias = filled(bias_type < 0 ? usual_bias : cudaDataType(bias_type), 512, 5);
    const Array aux = filled(has_mask ? CUDA_R_8I : aux_type < 0 ? d : cudaDataType(aux_type), count, 6);
    const Array factors = filled(CUDA_R_32F, 4096, 7), largest(CUDA_R_32F, {0, 0, 0, 0, 0});
    const Array alphas(scale, mode >= 2 ? numbers(256, 8) : std::vector<Number>{{alpha, 0.5}}, mode == 0);
    const Array betas(scale, mode == 2 ? numbers(256, 9) : std::vector<Number>{beta}, mode == 0 || mode > 2);
    cublasLtMatmulDesc_t desc;
    if (const int status = cublasLtMatmulDescCreate(&desc, cublasComputeType_t(compute), scale))
      return "c" + std::to_string(status);
    const auto set = [&](cublasLtMatmulDescAttributes_t attribute, auto value) {
      OK(cublasLtMatmulDescSetAttribute(desc, attribute, &value, sizeof value));
    };
    set(CUBLASLT_MATMUL_DESC_TRANSA, transa);
    set(CUBLASLT_MATMUL_DESC_TRANSB, transb);
    set(CUBLASLT_MATMUL_DESC_POINTER_MODE, mode);
    set(CUBLASLT_MATMUL_DESC_EPILOGUE, epilogue);
    if ((epilogue & (4 | 16 | 256 | 512)) != 0 || has_stray_bias)
      set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias.at(0));
    set(CUBLASLT_MATMUL_DESC_BIAS_DATA_TYPE, bias_type);
    set(CUBLASLT_MATMUL_DESC_BIAS_BATCH_STRIDE, int64_t{batch > 1 ? 64 : 0});
    if ((epilogue & 128) != 0) set(CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_POINTER, aux.at(0));
    if ((epilogue & 128) != 0) set(CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_LD, int64_t{128});
    if ((epilogue & 128) != 0) set(CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_BATCH_STRIDE, int64_t{4096});
    set(CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_DATA_TYPE, aux_type);
    set(CUBLASLT_MATMUL_DESC_A_SCALE_MODE, scale_modes[0]);
    set(CUBLASLT_MATMUL_DESC_B_SCALE_MODE, scale_modes[1]);
    for (int i = 0; i < 4; ++i) {
      if (scaled >> i & 1)
        set(cublasLtMatmulDescAttributes_t(CUBLASLT_MATMUL_DESC_A_SCALE_POINTER + i), factors.at(1024 * i));
    }
    if (scaled & 16) set(CUBLASLT_MATMUL_DESC_AMAX_D_POINTER, largest.at(0));
    if (scaled & 32) set(CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_SCALE_POINTER, factors.at(512));
    if (scaled & 32) set(CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_AMAX_POINTER, largest.at(4));
    const Layout la(a, transa != 0, m, k, orders[0], padding, batch, by_pointers),
        lb(b, transb != 0, k, n, orders[1], padding, batch, by_pointers);
    const Layout lc(c, false, m, n, orders[2], padding, batch, by_pointers),
        ld(d, false, m, n, orders[2], padding, batch, by_pointers);

    cublasLtMatmulPreference_t preference;
    cublasLtMatmulHeuristicResult_t choice;
    int found = 0;
    OK(cublasLtMatmulPreferenceCreate(&preference));
    OK(cublasLtMatmulPreferenceSetAttribute(preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
                                            &kWorkspaceBytes, sizeof kWorkspaceBytes));
    const int status =
        cublasLtMatmulAlgoGetHeuristic(h, desc, la, lb, lc, ld, preference, 1, &choice, &found);
    if (status == 0) {
      const Pointers ap(as, batch, 4096), bp(bs, batch, 4096), cp(cs, batch, 4096), dp(ds, batch, 4096);
      const auto of = [&](const Pointers& it) { return (by_pointers ? it.table : it.array).at(0); };
      const auto matmul = [&](const void*, const void*, const void*, const void*) {
        return cublasLtMatmul(h, desc, alphas, of(ap), la, of(bp), lb, betas, of(cp), lc, of(dp), ld,
                              &choice.algo, workspace, kWorkspaceBytes, nullptr);
      };
      tolerance = std::max({tolerance_of(d), is_fp8 || compute >= 74 || (epilogue & 96) != 0 ? 1e-2 : 0,
                            aux_type < 0 ? 0 : tolerance_of(aux.type), is_fp8 && epilogue == 192 ? 4e-2 : 0});
      ::ask(name, matmul, ds, bias, aux, largest);
    }
    OK(cublasLtMatmulPreferenceDestroy(preference));
    OK(cublasLtMatmulDescDestroy(desc));
    return status == CUBLAS_STATUS_NOT_SUPPORTED ? "-" : std::to_string(status);
  }
};

std::string name_of(std::string name, std::vector<int> numbers) {
  for (const int number : numbers) name += "-" + std::to_string(number);
  return name;
}

constexpr cudaDataType kE4 = CUDA_R_8F_E4M3, kE5 = CUDA_R_8F_E5M2, kHalf = CUDA_R_16F, kBrain = CUDA_R_16BF,
                       kFloat = CUDA_R_32F;

void ask_types() {
  const std::vector<cudaDataType> types{kFloat,     CUDA_R_64F, kHalf,      CUDA_R_8I,
                                        CUDA_C_32F, CUDA_C_64F, CUDA_R_32I, kBrain};
  const std::pair<int, cudaDataType> computations[] = {{64, kHalf},      {64, kFloat},     {68, kFloat},
                                                       {68, kHalf},      {68, CUDA_C_32F}, {70, CUDA_R_64F},
                                                       {70, CUDA_C_64F}, {72, CUDA_R_32I}, {72, kFloat}};
  for (const auto& [compute, scale] : computations) {
    std::string statuses;
    for (const cudaDataType a : types) {
      statuses += ' ';
      for (const cudaDataType c : types)
        statuses += Product{.compute = compute,
                            .scale = scale,
                            .a = a,
                            .c = c,
                            .alpha = scale == CUDA_R_32I ? 2 : 0.25,
                            .beta = 1}
                        .ask(name_of("types", {compute, scale, a, c}));
    }
    std::printf("types-%d-%d%s\n", compute, scale, statuses.c_str());
  }
  for (const auto& [a, b] :
       {std::pair{kE4, kE4}, {kE4, kE5}, {kE5, kE4}, {kE5, kE5}, {kHalf, kHalf}, {kHalf, kBrain}}) {
    std::string statuses;
    for (const cudaDataType c : {kFloat, kHalf, kBrain, kE4}) {
      statuses += ' ';
      for (const cudaDataType d : {kFloat, kHalf, kBrain, kE4, kE5})
        statuses += Product{.a = a, .b = b, .c = c, .d = d}.ask(name_of("narrow", {a, b, c, d}));
    }
    std::printf("narrow-%d-%d%s\n", a, b, statuses.c_str());
  }
}

void ask_epilogues() {
  const Product kinds[] = {{.a = kFloat},
                           {.a = kBrain},
                           {.a = kHalf, .batch = 2},
                           {.a = kHalf, .c = kFloat},
                           {.compute = 70, .scale = CUDA_R_64F, .a = CUDA_R_64F},
                           {.a = kE4, .c = kBrain, .scaled = 3},
                           {.a = kBrain, .transa = 0, .transb = 1},
                           {.a = kBrain, .transa = 0},
                           {.a = kBrain, .orders = {{}, {}, CUBLASLT_ORDER_ROW}}};
  for (const Product& kind : kinds) {
    const int index = &kind - kinds;
    std::string statuses;
    for (const int epilogue : {2, 130, 4, 6, 134, 136, 152, 32, 160, 36, 164, 192, 208, 256, 512}) {
      Product product = kind;
      product.epilogue = epilogue;
      statuses += " " + product.ask(name_of("epilogue", {index, epilogue}));
    }
    std::printf("epilogues-%d%s\n", index, statuses.c_str());
  }
}

void ask_one(const char* name, const Product& product) {
  std::printf("%s gives %s\n", name, product.ask(name).c_str());
}

void ask_the_rest() {
  for (const int mode : {1, 2, 3, 4})
    ask_one(name_of("pointer-mode", {mode}).c_str(), {.a = kHalf, .mode = mode});
  for (const int mode : {2, 3, 4})
    ask_one(name_of("pointer-mode-int8", {mode}).c_str(), {.compute = 72, .a = CUDA_R_8I, .mode = mode});
  for (int i = 1; i < 8; ++i) {
    ask_one(name_of("orders", {i}).c_str(),
            {.transa = i % 3 == 0,
             .transb = i % 2,
             .orders = {cublasLtOrder_t(i & 1), cublasLtOrder_t(i >> 1 & 1), cublasLtOrder_t(i >> 2)}});
  }
  for (const int scaled : {1, 2, 4, 8, 16, 27}) {
    ask_one(name_of("scaled-fp8", {scaled}).c_str(), {.a = kE4, .c = kBrain, .d = kE4, .scaled = scaled});
    ask_one(name_of("scaled-wide", {scaled}).c_str(), {.a = kE4, .c = kBrain, .scaled = scaled});
    ask_one(name_of("scaled-half", {scaled}).c_str(), {.a = kHalf, .scaled = scaled});
  }
  ask_one("tf32", {.compute = 77});
  ask_one("saturates", {.a = kE4, .c = kBrain, .d = kE4, .alpha = 100});
  ask_one("saturates-e5m2", {.a = kE5, .b = kE4, .c = kBrain, .d = kE5, .alpha = 10000});
  ask_one("saturates-int8", {.compute = 72, .a = CUDA_R_8I, .alpha = 1.3});
  ask_one("scaled-aux", {.a = kE4, .c = kHalf, .d = kE4, .epilogue = 164, .aux_type = kE4, .scaled = 59});
  ask_one("half-aux", {.a = kE4, .c = kHalf, .d = kE4, .epilogue = 164, .aux_type = kHalf, .scaled = 27});
  ask_one("float-bias", {.a = kBrain, .epilogue = 4, .bias_type = kFloat});
  ask_one("half-bias", {.a = kHalf, .c = kFloat, .epilogue = 4, .bias_type = kHalf});
  ask_one("outer-scales", {.a = kE4, .c = kBrain, .scale_modes = {3, 3}, .scaled = 3});
  for (const auto& [a, b] : {std::pair{4, 4}, {4, 5}, {5, 4}, {5, 5}, {2, 2}, {0, 3}})
    ask_one(name_of("block-scales", {a, b}).c_str(),
            {.a = kE4, .c = kBrain, .m = 256, .n = 256, .k = 384, .scale_modes = {a, b}, .scaled = 3});
  ask_one("fp8-not-transposed", {.a = kE4, .c = kBrain, .transa = 0});
  ask_one("fp8-odd-k", {.a = kE4, .c = kBrain, .k = 40});
  ask_one("fp8-odd-n", {.a = kE4, .c = kBrain, .n = 3});
  ask_one("fp8-odd-m", {.a = kE4, .c = kBrain, .m = 20});
  ask_one("int8-not-transposed", {.compute = 72,
                                  .scale = CUDA_R_32I,
                                  .a = CUDA_R_8I,
                                  .c = CUDA_R_32I,
                                  .transa = 0,
                                  .alpha = 1,
                                  .beta = 1});
  ask_one("odd-sizes", {.a = kBrain, .m = 7, .n = 5, .k = 3, .padding = 0, .epilogue = 4});
  ask_one("short-ld", {.padding = -1});
  ask_one("stray-bias", {.has_stray_bias = true});
  ask_one("empty-k", {.k = 0});
  ask_one("empty-m", {.m = 0});
  ask_one("conjugate", {.scale = CUDA_C_32F, .a = CUDA_C_32F, .transa = 2, .transb = 2});
  ask_one("by-pointers", {.a = kHalf, .batch = 3, .by_pointers = true});
}

void ask_descriptors() {
  cublasLtMatmulDescOpaque_t desc;
  cublasLtMatrixLayoutOpaque_t layout, other;
  cublasLtMatmulPreferenceOpaque_t preference;
  cublasLtMatrixTransformDescOpaque_t transform;
  OK(cublasLtMatmulDescInit(&desc, CUBLAS_COMPUTE_32F, kFloat));
  OK(cublasLtMatrixLayoutInit(&layout, kFloat, 5, 6, 7));
  OK(cublasLtMatrixLayoutInit(&other, kFloat, 6, 5, 8));
  OK(cublasLtMatmulPreferenceInit(&preference));
  OK(cublasLtMatrixTransformDescInit(&transform, kFloat));
  const auto list = [](const char* name, int count, auto get) {
    std::printf("%s", name);
    for (int i = 0; i < count; ++i) {
      size_t bytes = 0;
      long long value = 0;
      if (get(i, nullptr, 0, &bytes) == 0 && get(i, &value, bytes, &bytes) == 0)
        std::printf(" %d:%zu=%llx", i, bytes, value);
    }
    std::puts("");
  };
  list("desc", 39, [&](int i, auto... rest) {
    return cublasLtMatmulDescGetAttribute(&desc, cublasLtMatmulDescAttributes_t(i), rest...);
  });
  list("layout", 9, [&](int i, auto... rest) {
    return cublasLtMatrixLayoutGetAttribute(&layout, cublasLtMatrixLayoutAttribute_t(i), rest...);
  });
  list("preference", 13, [&](int i, auto... rest) {
    return cublasLtMatmulPreferenceGetAttribute(&preference, cublasLtMatmulPreferenceAttributes_t(i),
                                                rest...);
  });
  list("transform", 4, [&](int i, auto... rest) {
    return cublasLtMatrixTransformDescGetAttribute(&transform, cublasLtMatrixTransformDescAttributes_t(i),
                                                   rest...);
  });
  const int64_t wide = 1;
  const float one = 1.5F;
  SAY(cublasLtMatmulDescSetAttribute(&desc, CUBLASLT_MATMUL_DESC_TRANSA, &wide, 8));
  SAY(cublasLtMatrixLayoutSetAttribute(&layout, CUBLASLT_MATRIX_LAYOUT_LD, &wide, 4));
  const Array a = filled(kFloat, 64, 1), b = filled(kFloat, 64, 2), c = filled(kFloat, 64, 3);
  SAY(cublasLtMatmul(h, &desc, &one, a, &layout, a, &layout, &one, c, &layout, c, &layout, nullptr, nullptr,
                     0, nullptr));
  OK(cublasLtMatrixTransformDescSetAttribute(&transform, CUBLASLT_MATRIX_TRANSFORM_DESC_TRANSB, &wide, 4));
  tolerance = 1e-4;
  ASK(cublasLtMatrixTransform, h, &transform, &one, a, &layout, &one, b, &other, c, &layout, nullptr);
  OK(cublasLtMatrixLayoutSetAttribute(&other, CUBLASLT_MATRIX_LAYOUT_ORDER, &wide, 4));
  OK(cublasLtMatrixTransformDescSetAttribute(&transform, CUBLASLT_MATRIX_TRANSFORM_DESC_TRANSA, &wide, 4));
  const float zero = 0;
  ask("transform-alone", cublasLtMatrixTransform, h, &transform, &one, a, &layout, &zero, nullptr, nullptr, b,
      &other, nullptr);
}

}  // namespace

int main() {
  OK(cublasLtCreate(&h));
  OK(cudaMalloc(&workspace, kWorkspaceBytes));
  ask_types();
  ask_epilogues();
  ask_the_rest();
  ask_descriptors();
  OK(cudaFree(workspace));
  OK(cublasLtDestroy(h));
}
