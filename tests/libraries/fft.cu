// nvcc: -lcufft
// cuFFT's plans, layouts and types.
#include <cufftXt.h>

#include "probe.h"

namespace {

int execute(cufftHandle plan, int status, cufftType type, void* in, void* out, int direction) {
  if (status != 0) return status;
  const auto as = [&](auto routine, auto... rest) {
    struct Any {
      void* pointer;
      operator cufftReal*() const { return static_cast<cufftReal*>(pointer); }
      operator cufftComplex*() const { return static_cast<cufftComplex*>(pointer); }
      operator cufftDoubleReal*() const { return static_cast<cufftDoubleReal*>(pointer); }
      operator cufftDoubleComplex*() const { return static_cast<cufftDoubleComplex*>(pointer); }
    };
    return routine(plan, Any{in}, Any{out}, rest...);
  };
  status = type == CUFFT_C2C   ? as(cufftExecC2C, direction)
           : type == CUFFT_Z2Z ? as(cufftExecZ2Z, direction)
           : type == CUFFT_R2C ? as(cufftExecR2C)
           : type == CUFFT_D2Z ? as(cufftExecD2Z)
           : type == CUFFT_C2R ? as(cufftExecC2R)
                               : as(cufftExecZ2D);
  OK(cudaDeviceSynchronize());
  OK(cufftDestroy(plan));
  return status;
}

// The inverse of a real transform gets what the forward one made, since other input has no defined result.
// Every row of an in-place one has padding, which is cleared.
void ask_type(cufftType forward, cufftType inverse, cudaDataType real, const std::string& name) {
  tolerance = tolerance_of(real);
  const Array in = filled(real, 4000, 1), middle = filled(real, 4000, 2), out = filled(real, 4000, 3);
  const bool is_real = forward != inverse;
  const auto both = [&](const char* shape, auto make, auto... knobs) {
    const auto once = [&](cufftType type, void* from, void* to, int direction, bool is_back, auto... values) {
      cufftHandle plan = 0;
      const int status = make(&plan, type, is_back, values...);
      return execute(plan, status, type, from, to, direction);
    };
    ask(
        name + shape,
        [&](void* from, void* to, auto... values) {
          return once(forward, from, to, CUFFT_FORWARD, false, int(values)...);
        },
        in, out, knobs...);
    const bool odd = std::exchange(tries_odd, false);
    ask(
        name + shape + "-back",
        [&](void* from, void* through, void* to, auto... values) {
          return once(forward, from, through, CUFFT_FORWARD, false, int(values)...) |
                 once(inverse, through, to, CUFFT_INVERSE, true, int(values)...);
        },
        in, middle.ignored(), out, knobs...);
    ask(
        name + shape + "-in-place",
        [&](void* data, auto... values) {
          return once(forward, data, data, CUFFT_FORWARD, false, int(values)...);
        },
        in, knobs...);
    tries_odd = odd;
  };
  const auto length = [](std::vector<long long> valid) { return Knob{std::move(valid), {-1, 0}}; };
  both(
      "-1d",
      [](cufftHandle* plan, cufftType type, bool, int n, int batch) {
        return cufftPlan1d(plan, n, type, batch);
      },
      length({12, 17, 2, 211}), length({3, 1}));
  both(
      "-2d",
      [](cufftHandle* plan, cufftType type, bool, int x, int y) { return cufftPlan2d(plan, x, y, type); },
      length({6, 5, 1}), Knob{{8, 7}});
  both(
      "-3d",
      [](cufftHandle* plan, cufftType type, bool, int x, int y, int z) {
        return cufftPlan3d(plan, x, y, z, type);
      },
      length({3}), Knob{{4}}, Knob{{6, 5}});
  both(
      "-many",
      [](cufftHandle* plan, cufftType type, bool, int rank, int batch) {
        int n[] = {4, 5, 6, 2};
        return cufftPlanMany(plan, rank, n, nullptr, 7, 0, nullptr, 0, 3, type, batch);
      },
      Knob{{2, 1, 3}, {0, 4}}, length({3}));

  const auto strided = [&](int rank, int istride, int idist, int ostride, int odist, int embed, void* from,
                           void* to, bool is_back) {
    int n[] = {4, 6}, inembed[] = {1, embed}, onembed[] = {9, 7};
    cufftHandle plan = 0;
    const int status =
        is_back ? cufftPlanMany(&plan, rank, n, onembed, ostride, odist, inembed, istride, idist, inverse, 3)
                : cufftPlanMany(&plan, rank, n, inembed, istride, idist, onembed, ostride, odist, forward, 3);
    return execute(plan, status, is_back ? inverse : forward, from, to,
                   is_back ? CUFFT_INVERSE : CUFFT_FORWARD);
  };
  ask(name + "-strided", strided, Knob{{2, 1}}, Knob{{2}, {0, -1}}, Knob{{100}, {0, -1}}, Knob{{3}, {-1}},
      Knob{{1}, {-1}}, Knob{{8}}, in, out, false);
  ask(
      name + "-strided-back",
      [&](int rank, void* from, void* through, void* to) {
        return strided(rank, 2, 100, 3, 1, 8, from, through, false) |
               strided(rank, 2, 100, 3, 1, 8, through, to, true);
      },
      Knob{{2, 1}}, in, middle.ignored(), out);
  if (!is_real) return;
  ask(
      name + "-in-place-back",
      [&](int rows, void* data) {
        cufftHandle plan = 0;
        int status = cufftPlan2d(&plan, rows, 7, forward);
        status = execute(plan, status, forward, data, data, 0) | cufftPlan2d(&plan, rows, 7, inverse);
        status = execute(plan, status, inverse, data, data, 0);
        return status | cudaMemset2D(static_cast<char*>(data) + 7 * in.element_bytes, 8 * in.element_bytes, 0,
                                     in.element_bytes, rows);
      },
      Knob{{1, 4}}, in);
}

void ask_extended() {
  tries_odd = false;
  const cudaDataType triples[][3] = {
      {CUDA_C_16F, CUDA_C_16F, CUDA_C_16F},    {CUDA_R_16F, CUDA_C_16F, CUDA_C_16F},
      {CUDA_C_16BF, CUDA_C_16BF, CUDA_C_16BF}, {CUDA_R_32F, CUDA_C_32F, CUDA_C_32F},
      {CUDA_C_64F, CUDA_C_64F, CUDA_C_64F},    {CUDA_C_32F, CUDA_C_64F, CUDA_C_64F},
      {CUDA_R_32F, CUDA_R_32F, CUDA_R_32F},    {CUDA_R_32F, CUDA_C_32F, CUDA_R_32F},
      {CUDA_C_16F, CUDA_C_16F, CUDA_C_32F}};
  for (const auto& types : triples) {
    tolerance = tolerance_of(types[0]);
    ask(
        "xt-" + std::to_string(&types - triples),
        [&](long long n, void* in, void* out) {
          cufftHandle plan;
          size_t bytes = 0;
          OK(cufftCreate(&plan));
          int status = cufftXtMakePlanMany(plan, 1, &n, nullptr, 1, 0, types[0], nullptr, 1, 0, types[1], 2,
                                           &bytes, types[2]);
          if (status == 0) status = cufftXtExec(plan, in, out, CUFFT_FORWARD);
          OK(cudaDeviceSynchronize());
          cufftDestroy(plan);
          return status;
        },
        Knob{{16, 12}}, filled(types[0], 64, 1), filled(types[1], 64, 2));
  }
  const Array data = filled(CUDA_R_32F, 256, 1), out = filled(CUDA_R_32F, 256, 2);
  cufftHandle plan, other;
  size_t bytes = 0;
  OK(cufftCreate(&plan));
  SAY(cufftExecC2C(plan, data, out, CUFFT_FORWARD));
  SAY(cufftGetSize(plan, &bytes));
  SAY(cufftSetStream(plan, nullptr));
  SAY(cufftMakePlan1d(plan, 8, CUFFT_R2C, 1, &bytes));
  SAY(cufftMakePlan1d(plan, 8, CUFFT_R2C, 1, &bytes));
  SAY(cufftExecC2R(plan, data, out));
  SAY(cufftExecR2C(plan, static_cast<float*>(data.at(1)), out));
  SAY(cufftExecR2C(plan, data, static_cast<cufftComplex*>(out.at(1))));
  SAY(cufftDestroy(plan));
  SAY(cufftDestroy(plan));
  SAY(cufftExecR2C(plan, data, out));
  SAY(cufftPlan1d(&other, 8, cufftType(3), 1));
  SAY(cufftPlan1d(nullptr, 8, CUFFT_C2C, 1));
  SAY(cufftPlan1d(&other, 8, CUFFT_C2C, 1));
  SAY(cufftExecC2C(other, data, out, 0));
  SAY(cufftExecC2C(other, data, out, 2));
  SAY(cufftEstimate2d(0, 8, CUFFT_C2C, &bytes));
  SAY(cufftDestroy(other));
  OK(cudaDeviceSynchronize());
}

}  // namespace

int main() {
  ask_type(CUFFT_C2C, CUFFT_C2C, CUDA_R_32F, "c2c");
  ask_type(CUFFT_R2C, CUFFT_C2R, CUDA_R_32F, "r2c");
  tries_odd = false;
  ask_type(CUFFT_Z2Z, CUFFT_Z2Z, CUDA_R_64F, "z2z");
  ask_type(CUFFT_D2Z, CUFFT_Z2D, CUDA_R_64F, "d2z");
  ask_extended();
}
