// nvcc: -lcublas
// cuBLAS's mixed types, its modes, and its copies.
#include <cublasXt.h>
#include <cublas_v2.h>

#include "probe.h"

namespace {

cublasHandle_t h;
const std::vector<cudaDataType> kTypes{CUDA_R_32F, CUDA_R_64F, CUDA_R_16F, CUDA_R_8I,   CUDA_C_32F,
                                       CUDA_C_64F, CUDA_C_8I,  CUDA_R_32I, CUDA_R_16BF, CUDA_R_8F_E4M3};

bool is_complex(cudaDataType type) { return type == CUDA_C_32F || type == CUDA_C_64F; }

cudaDataType scale_of(int compute, cudaDataType c) {
  if (compute < CUBLAS_COMPUTE_32F) return CUDA_R_16F;
  if (compute == CUBLAS_COMPUTE_32I || compute == CUBLAS_COMPUTE_32I_PEDANTIC) return CUDA_R_32I;
  if (compute == CUBLAS_COMPUTE_64F || compute == CUBLAS_COMPUTE_64F_PEDANTIC)
    return is_complex(c) ? CUDA_C_64F : CUDA_R_64F;
  return is_complex(c) ? CUDA_C_32F : CUDA_R_32F;
}

// Asks for the sums only if the routine takes these types. Returns its status.
template <class Routine, class... Arguments>
std::string if_taken(const std::string& name, Routine routine, Arguments... arguments) {
  const int status = routine(arguments...);
  if (status == 0) ask(name, routine, arguments...);
  return status == CUBLAS_STATUS_NOT_SUPPORTED ? "-" : std::to_string(status);
}

std::string name_of(const char* routine, int a, int b, int c) {
  return routine + ("-" + std::to_string(a) + "-" + std::to_string(b) + "-" + std::to_string(c));
}

using GemmEx = cublasStatus_t(cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int, int,
                              const void*, const void*, cudaDataType, int, const void*, cudaDataType, int,
                              const void*, void*, cudaDataType, int, cublasComputeType_t, cublasGemmAlgo_t);
GemmEx* const gemm_ex = cublasGemmEx;

void ask_products() {
  const Knob op = choice({0, 1});
  tries_odd = false;
  for (const int compute : {64, 65, 68, 69, 74, 75, 77, 70, 71, 72, 73}) {
    std::string statuses;
    for (const cudaDataType ab : kTypes) {
      const Array a = filled(ab, 256, 1), b = filled(ab, 256, 2);
      statuses += ' ';
      for (const cudaDataType c : kTypes) {
        tolerance = compute >= 74 ? std::max(tolerance_of(c), 2e-2) : tolerance_of(c);
        const cudaDataType scale = scale_of(compute, c);
        statuses += if_taken(name_of("GemmEx", compute, ab, c), gemm_ex, h, Knob{{1, 0}}, op, 16, 16, 16,
                             on_host(scale, {{2, 0.5}}), a, ab, 16, b, ab, 16, on_host(scale, {-1}),
                             filled(c, 256, 3), c, 16, cublasComputeType_t(compute), CUBLAS_GEMM_DEFAULT);
      }
    }
    std::printf("GemmEx-%d takes%s\n", compute, statuses.c_str());
  }
  tries_odd = true;
  const Array one = on_host(CUDA_R_32F, {1.5}), half = on_host(CUDA_R_16F, {0.5}),
              whole = on_host(CUDA_R_32I, {2});
  const Array a = filled(CUDA_R_16F, 768, 1), b = filled(CUDA_R_16F, 768, 2), c = filled(CUDA_R_16F, 768, 3),
              f = filled(CUDA_R_32F, 768, 4);
  const Array i8 = filled(CUDA_R_8I, 768, 1), i32 = filled(CUDA_R_32I, 768, 2);
  const Pointers as(a, 3, 256), bs(b, 3, 256), cs(c, 3, 256), fs(f, 3, 256);
  const Knob n = size(9), ld = leading(16, 9), batch = size(3);
  tolerance = 4e-3;
  ask("GemmEx", gemm_ex, h, op, op, n, n, n, one, a, CUDA_R_16F, ld, b, Knob{{CUDA_R_16F}, {CUDA_R_16BF, 99}},
      ld, one, c, CUDA_R_16F, ld, Knob{{68}, {1}}, Knob{{-1, 99}, {3, 101, 500}});
  ask("GemmEx-int8", gemm_ex, h, Knob{{1, 0}}, op, Knob{{8}, {7}}, Knob{{8}, {7}}, Knob{{8}, {7}}, whole, i8,
      CUDA_R_8I, Knob{{16}, {14}}, i8, CUDA_R_8I, Knob{{16}, {14}}, whole, i32, CUDA_R_32I, Knob{{16}, {13}},
      CUBLAS_COMPUTE_32I, CUBLAS_GEMM_DEFAULT);
  ASK(cublasHgemm, h, op, op, n, n, n, half, a, ld, b, ld, half, c, ld);
  ASK(cublasHgemmBatched, h, op, op, n, n, n, half, as, ld, bs, ld, half, cs, ld, batch);
  ASK(cublasHgemmStridedBatched, h, op, op, n, n, n, half, a, ld, 256, b, ld, 256, half, c, ld, 256, batch);
  ASK(cublasSgemmEx, h, op, op, n, n, n, one, a, CUDA_R_16F, ld, b, CUDA_R_16F, ld, one, f, CUDA_R_32F, ld);
  ASK(cublasGemmBatchedEx_64, h, op, op, n, n, n, one, as, CUDA_R_16F, ld, bs, CUDA_R_16F, ld, one, fs,
      CUDA_R_32F, ld, batch, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);
  ASK(cublasGemmStridedBatchedEx_64, h, op, op, n, n, n, one, a, CUDA_R_16F, ld, 256, b, CUDA_R_16F, ld, 0,
      one, c, CUDA_R_16F, ld, 256, batch, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);
  ASK(cublasHSHgemvBatched, h, op, n, n, one, as, ld, bs, step(1), one, cs, step(2), batch);
  ASK(cublasHSSgemvStridedBatched, h, op, n, n, one, a, ld, 256, b, step(1), 256, one, f, step(2), 256,
      batch);
  const Array ops = on_host(CUDA_R_32I, {0, 1}), sizes = on_host(CUDA_R_32I, {5, 9}),
              lds = on_host(CUDA_R_32I, {16, 12}), scales = on_host(CUDA_R_32F, {2, -1}),
              groups = on_host(CUDA_R_32I, {2, 1});
  const Pointers gs(filled(CUDA_R_32F, 768, 5), 3, 256);
  ASK(cublasSgemmGroupedBatched, h, ops, ops, sizes, sizes, sizes, scales, gs, lds, gs, lds, scales, fs, lds,
      size(2), groups);
  ASK(cublasGemmGroupedBatchedEx, h, ops, ops, sizes, sizes, sizes, scales, as, CUDA_R_16F, lds, bs,
      CUDA_R_16F, lds, scales, cs, CUDA_R_16F, lds, size(2), groups, CUBLAS_COMPUTE_32F);
  const Array z8 = filled(CUDA_C_8I, 256, 1), z32 = filled(CUDA_C_32F, 256, 1),
              z = filled(CUDA_C_32F, 256, 2), scale = on_host(CUDA_C_32F, {{1, 2}});
  ASK(cublasCgemmEx, h, op, op, 8, 8, 8, scale, z8, CUDA_C_8I, 16, z8, CUDA_C_8I, 16, scale, z, CUDA_C_32F,
      16);
  ASK(cublasCsyrkEx, h, op, op, 8, 8, scale, z32, CUDA_C_32F, 16, scale, z, CUDA_C_32F, 16);
  ASK(cublasCherkEx, h, op, choice({0, 2}), 8, 8, one, z32, CUDA_C_32F, 16, one, z, CUDA_C_32F, 16);
}

void ask_vectors() {
  tries_odd = false;
  const std::vector<cudaDataType> floats{CUDA_R_32F, CUDA_R_64F, CUDA_R_16F,
                                         CUDA_C_32F, CUDA_C_64F, CUDA_R_16BF};
  for (const cudaDataType type : floats) {
    const Array x = filled(type, 64, 1), y = filled(type, 64, 2);
    tolerance = tolerance_of(type);
    std::string statuses[7];
    for (const cudaDataType other : floats) {
      for (std::string& each : statuses) each += ' ';
      const Array scalar = on_host(other, {{0.75, 0.5}, 0.5, 0.25, -1, 2});
      for (const cudaDataType wide : floats) {
        const auto name = [&](const char* routine) { return name_of(routine, type, other, wide); };
        statuses[0] += if_taken(name("Nrm2Ex"), cublasNrm2Ex, h, 20, x, type, 2, scalar, other, wide);
        statuses[1] += if_taken(name("AsumEx"), cublasAsumEx, h, 20, x, type, 2, scalar, other, wide);
        statuses[2] +=
            if_taken(name("DotEx"), cublasDotEx, h, 20, x, type, 2, y, type, 3, scalar, other, wide);
        statuses[3] +=
            if_taken(name("DotcEx"), cublasDotcEx, h, 20, x, type, 2, y, type, 3, scalar, other, wide);
        scalar.reset();
        statuses[4] += if_taken(name("ScalEx"), cublasScalEx, h, 20, scalar, other, x, type, 2, wide);
        statuses[5] +=
            if_taken(name("AxpyEx"), cublasAxpyEx, h, 20, scalar, other, x, type, 2, y, type, 3, wide);
        statuses[6] +=
            if_taken(name("RotEx"), cublasRotEx, h, 20, x, type, 2, y, type, 3, scalar, scalar, other, wide);
      }
    }
    const char* names[] = {"Nrm2Ex", "AsumEx", "DotEx", "DotcEx", "ScalEx", "AxpyEx", "RotEx"};
    for (int i = 0; i < 7; ++i) std::printf("%s-%d takes%s\n", names[i], type, statuses[i].c_str());
    const std::string suffix = "-" + std::to_string(type);
    ask("CopyEx" + suffix, cublasCopyEx, h, 20, x, type, 2, y, type, 3);
    ask("SwapEx" + suffix, cublasSwapEx, h, 20, x, type, 2, y, type, 3);
    ask("IamaxEx" + suffix, cublasIamaxEx, h, 20, x, type, 2, on_host(CUDA_R_32I, {77}));
    ask("IaminEx" + suffix, cublasIaminEx, h, 20, x, type, 2, on_host(CUDA_R_32I, {77}));
  }
}

// The identity times numbers between those of each narrow format.
void ask_rounding() {
  constexpr int kSize = 256;
  std::vector<Number> values(kSize * kSize), identity(kSize * kSize);
  const double probes[] = {0x1p-12, 0x1p-11, 0x1.01p-11, 0x3p-11, 0x1p-8, 0x3p-8};
  for (int i = 0; i < 6; ++i) values[i] = 1 + probes[i];
  for (int i = 0; i < kSize; ++i) identity[i * (kSize + 1)] = 1;
  const Array a(CUDA_R_32F, values), b(CUDA_R_32F, identity), c(CUDA_R_32F, values);
  const float one = 1, zero = 0;
  const auto show = [&](const char* name, int mode) {
    std::printf("%s-%d", name, mode);
    for (int i = 0; i < 6; ++i) std::printf(" %a", c.values()[i].real());
    std::puts("");
  };
  for (const int mode : {0, 1, 2, 3, 3 + 16}) {
    OK(cublasSetMathMode(h, cublasMath_t(mode)));
    OK(cublasSgemm(h, CUBLAS_OP_N, CUBLAS_OP_N, kSize, kSize, kSize, &one, a, kSize, b, kSize, &zero, c,
                   kSize));
    show("Sgemm-in-mode", mode);
    OK(gemm_ex(h, CUBLAS_OP_N, CUBLAS_OP_N, kSize, kSize, kSize, &one, a, CUDA_R_32F, kSize, b, CUDA_R_32F,
               kSize, &zero, c, CUDA_R_32F, kSize, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT));
    show("GemmEx-in-mode", mode);
    OK(cublasSgemv(h, CUBLAS_OP_N, kSize, kSize, &one, a, kSize, b, 1, &zero, c, 1));
    show("Sgemv-in-mode", mode);
    OK(cublasSgemm(h, CUBLAS_OP_N, CUBLAS_OP_N, kSize, 1, kSize, &one, a, kSize, b, kSize, &zero, c, kSize));
    show("Sgemm-of-one-column-in-mode", mode);
  }
  OK(cublasSetMathMode(h, CUBLAS_DEFAULT_MATH));
  for (const int compute : {68, 69, 74, 75, 77}) {
    for (const cublasGemmAlgo_t algorithm : {CUBLAS_GEMM_DEFAULT, CUBLAS_GEMM_DEFAULT_TENSOR_OP}) {
      OK(gemm_ex(h, CUBLAS_OP_N, CUBLAS_OP_N, kSize, kSize, kSize, &one, a, CUDA_R_32F, kSize, b, CUDA_R_32F,
                 kSize, &zero, c, CUDA_R_32F, kSize, cublasComputeType_t(compute), algorithm));
      show(algorithm == CUBLAS_GEMM_DEFAULT ? "GemmEx-computing" : "GemmEx-on-tensor-cores-computing",
           compute);
    }
  }
}

void ask_handles() {
  tries_odd = true;
  tolerance = 1e-4;
  const Array x = filled(CUDA_R_32F, 64, 1), y = filled(CUDA_R_32F, 64, 2),
              host = on_host(CUDA_R_32F, numbers(64, 3)), scalar(CUDA_R_32F, {2, 3});
  ASK(cublasSetVector, 9, 4, host, Knob{{2}, {0}}, x, Knob{{3}, {0}});
  ASK(cublasGetVectorAsync, 9, 4, x, 2, host, 3, nullptr);
  ASK(cublasSetMatrixAsync, size(5), size(4), size(4), host, leading(7, 5), x, leading(6, 5), nullptr);
  ASK(cublasGetMatrix_64, 5, 4, 4, x, 7, host, 6);
  cublasXtHandle_t xt;
  int device = 0;
  OK(cublasXtCreate(&xt));
  OK(cublasXtDeviceSelect(xt, 1, &device));
  const Array two = on_host(CUDA_R_32F, {2});
  ASK(cublasXtSgemm, xt, Knob{{0, 1}}, CUBLAS_OP_N, 5, 5, 5, two, on_host(CUDA_R_32F, numbers(64, 5)), 6,
      on_host(CUDA_R_32F, numbers(64, 4)), 6, two, host, 7);
  OK(cublasXtDestroy(xt));

  const float one = 1;
  float result = 0;
  SAY(cublasSscal(nullptr, 4, &one, x, 1));
  SAY(cublasSetPointerMode(h, cublasPointerMode_t(2)));
  SAY(cublasSetMathMode(h, cublasMath_t(7)));
  SAY(cublasSetAtomicsMode(h, cublasAtomicsMode_t(2)));
  SAY(cublasSetSmCountTarget(h, -1));
  SAY(cublasSgemm(h, CUBLAS_OP_N, CUBLAS_OP_N, 4, 4, 4, nullptr, x, 4, x, 4, &one, y, 4));
  SAY(cublasSgemm(h, CUBLAS_OP_CONJG, CUBLAS_OP_N, 4, 4, 4, &one, x, 4, x, 4, &one, y, 4));
  for (const int status : {0, 1, 3, 7, 8, 11, 13, 14, 15, 16, 2})
    std::printf("%s\n", cublasGetStatusName(cublasStatus_t(status)));

  OK(cublasSetPointerMode(h, CUBLAS_POINTER_MODE_DEVICE));
  ask("device-Sdot", cublasSdot, h, size(9), x, 1, y, 2, scalar);
  ask("device-Isamax", cublasIsamax, h, size(9), x, 1, Array(CUDA_R_32I, {77}));
  ask("device-Sgemv", cublasSgemv, h, CUBLAS_OP_T, 5, 6, scalar, x, 5, y, 1, scalar, filled(CUDA_R_32F, 8, 7),
      1);
  ask("device-Srotg", cublasSrotg, h, scalar, x, y, filled(CUDA_R_32F, 8, 7));
  OK(cublasSetPointerMode(h, CUBLAS_POINTER_MODE_HOST));

  cudaStream_t stream;
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  OK(cudaStreamCreate(&stream));
  OK(cublasSetStream(h, stream));
  y.reset();
  OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  SAY(cublasSaxpy(h, 9, &one, x, 1, y, 1));
  OK(cudaStreamEndCapture(stream, &graph));
  cudaGraphNode_t node;
  cudaGraphNodeType type;
  cudaKernelNodeParams parameters;
  size_t nodes = 1;
  OK(cudaGraphGetNodes(graph, &node, &nodes));
  OK(cudaGraphNodeGetType(node, &type));
  SAY(type);
  SAY(cudaGraphKernelNodeGetParams(node, &parameters));
  cudaGetLastError();
  OK(cudaGraphInstantiate(&executable, graph));
  ask(
      "graph",
      [&](float*) { return cudaGraphLaunch(executable, stream) | cudaGraphLaunch(executable, stream); }, y);
  OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  SAY(cublasSasum(h, 9, x, 1, &result));
  SAY(cudaStreamEndCapture(stream, &graph));
  cudaGetLastError();
  OK(cublasSetStream(h, nullptr));
}

}  // namespace

int main() {
  OK(cublasCreate(&h));
  ask_products();
  ask_vectors();
  ask_rounding();
  ask_handles();
  OK(cublasDestroy(h));
}
