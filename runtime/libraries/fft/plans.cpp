// cuFFT's plans.
#include <cufftXt.h>

#include <atomic>
#include <bit>

#include "runtime/libraries/call.h"
#include "runtime/libraries/fft/transform.h"

namespace ptxemu::libraries {
namespace {

constexpr uint64_t kElementsInOneTask = 1 << 16;

struct Side {
  ElementType type;
  std::vector<int64_t> embedding;  // none for the basic layout
  int64_t stride = 1;
  int64_t distance = 0;
};

struct Plan : Queue {
  std::vector<int64_t> lengths;  // the slowest first; none until it is made
  Side in, out;
  int64_t batch = 0;

  Operand operand(const char* name, const Side& side, const void* data, char first_label,
                  bool is_in_place) const;
};

Operand Plan::operand(const char* name, const Side& side, const void* data, char first_label,
                      bool is_in_place) const {
  const bool is_real = !in.type.is_complex() || !out.type.is_complex();
  const bool is_basic = side.embedding.empty();
  const int64_t bins = lengths.back() / 2 + 1;
  Operand all = single(name, side.type, data);
  int64_t stride = is_basic ? 1 : side.stride;
  for (size_t i = lengths.size(); i-- > 0;) {
    const bool is_halved = is_real && i + 1 == lengths.size();
    const int64_t count = is_halved && side.type.is_complex() ? bins : lengths[i];
    all.tensor.axes.push_back({static_cast<uint8_t>(first_label + i), static_cast<uint64_t>(count), stride});
    // In place, a real row has room for its spectrum.
    stride *= !is_basic                                             ? side.embedding[i]
              : is_halved && is_in_place && !side.type.is_complex() ? 2 * bins
                                                                    : count;
  }
  all.tensor.axes.push_back({'z', static_cast<uint64_t>(batch), is_basic ? stride : side.distance});
  all.tensor.may_be_in_place = true;
  if (is_real && side.type.is_complex())
    all.tensor.sizing = fmt::format("{} / 2 + 1 bins in a row", lengths.back());
  if (batch > 1)
    all.tensor.sizing += fmt::format("{}a batch of {}, {} apart", all.tensor.sizing.empty() ? "" : " and ",
                                     batch, all.tensor.axes.back().stride);
  return all;
}

const void* key_of(cufftHandle plan) { return reinterpret_cast<const void*>(static_cast<intptr_t>(plan)); }

struct FftCall : CallWith<Plan> {
  FftCall(const char* name, cufftHandle plan) : CallWith(name, key_of(plan)) {}
};

struct Types {
  ElementType in, out;
};

Types types_of(Call& call, cufftType type) {
  switch (type) {
    case CUFFT_R2C: return {kS, kC};
    case CUFFT_C2R: return {kC, kS};
    case CUFFT_C2C: return {kC, kC};
    case CUFFT_D2Z: return {kD, kZ};
    case CUFFT_Z2D: return {kZ, kD};
    case CUFFT_Z2Z: return {kZ, kZ};
  }
  call.require_or(CUFFT_INVALID_TYPE, false, "{} is no type of transform", static_cast<int>(type));
  return {};
}

// ---- A plan from each function's arguments ----

template <class Int>
Plan describe(Call& call, int rank, const Int* n, const Int* inembed, int64_t istride, int64_t idist,
              const Int* onembed, int64_t ostride, int64_t odist, Types types, int64_t batch) {
  if (!call.require(rank >= 1 && rank <= 3, "the rank is {}", rank) || !call.given("n", n)) return {};
  Plan plan{{}, {n, n + rank}, {types.in, {}, istride, idist}, {types.out, {}, ostride, odist}, batch};
  call.require_or(CUFFT_INVALID_SIZE, batch > 0 && std::ranges::min(plan.lengths) > 0,
                  "a length or the batch is not positive");
  if (inembed != nullptr && onembed != nullptr) {
    plan.in.embedding.assign(inembed, inembed + rank);
    plan.out.embedding.assign(onembed, onembed + rank);
    call.require(istride > 0 && ostride > 0 && (batch == 1 || (idist > 0 && odist > 0)),
                 "a stride or a distance is not positive");
  }
  call.support(!types.in.is_half() || std::ranges::all_of(plan.lengths, std::has_single_bit<uint64_t>),
               "halves with a length that is no power of two");
  return plan;
}

Plan basic(Call& call, const std::vector<int>& lengths, cufftType type, int batch) {
  return describe<int>(call, static_cast<int>(lengths.size()), lengths.data(), nullptr, 0, 0, nullptr, 0, 0,
                       types_of(call, type), batch);
}
Plan plan_of(Call& call, int nx, cufftType type, int batch) { return basic(call, {nx}, type, batch); }
Plan plan_of(Call& call, int nx, int ny, cufftType type) { return basic(call, {nx, ny}, type, 1); }
Plan plan_of(Call& call, int nx, int ny, int nz, cufftType type) {
  return basic(call, {nx, ny, nz}, type, 1);
}

template <class Int>
Plan plan_of(Call& call, int rank, Int* n, Int* inembed, Int istride, Int idist, Int* onembed, Int ostride,
             Int odist, cufftType type, Int batch) {
  return describe<Int>(call, rank, n, inembed, istride, idist, onembed, ostride, odist, types_of(call, type),
                       batch);
}

using Long = long long;
Plan plan_of(Call& call, int rank, Long* n, Long* inembed, Long istride, Long idist, cudaDataType input,
             Long* onembed, Long ostride, Long odist, cudaDataType output, Long batch,
             cudaDataType execution) {
  const Types types{type_of(input), type_of(output)};
  const ElementType part = types.in.real();
  call.require_or(CUFFT_INVALID_TYPE,
                  (part.is_of_blas() || part.is_half()) && types.out.real() == part &&
                      type_of(execution).real() == part && types.in.parts + types.out.parts > 2,
                  "there is no transform between these types");
  return describe<Long>(call, rank, n, inembed, istride, idist, onembed, ostride, odist, types, batch);
}

// No work area is needed, so wherever a size is asked for among the arguments, it is 0.
Plan plan_and_size(Call& call, auto... arguments) {
  const auto keep = [&]<class T>(T argument) {
    if constexpr (std::is_same_v<T, size_t*>) {
      call.give(argument, 0);
      return std::tuple();
    } else {
      return std::tuple(argument);
    }
  };
  return std::apply([&](auto... kept) { return plan_of(call, kept...); }, std::tuple_cat(keep(arguments)...));
}

// ---- Entry points ----

void add_plan(Call& call, cufftHandle* handle, Plan plan = {}) {
  static std::atomic<cufftHandle> last = 0;
  if (call.given("plan", handle)) call.start_device();
  if (call.ok()) objects<Plan>().add_as(key_of(*handle = ++last), std::make_shared<Plan>(std::move(plan)));
}

void create_plan(Call& call, cufftHandle* handle, auto... arguments) {
  add_plan(call, handle, plan_of(call, arguments...));
}

void make_plan(FftCall& call, auto... arguments) {
  call.require_or(CUFFT_INVALID_PLAN, call.handle->lengths.empty(), "the plan has been made already");
  Plan plan = plan_and_size(call, arguments...);
  plan.stream = call.queue.stream;
  if (call.ok()) *call.handle = std::move(plan);
}

bool require_made(FftCall& call) {
  return call.require_or(CUFFT_INVALID_PLAN, !call.handle->lengths.empty(), "the plan has not been made");
}

void get_size(FftCall& call, size_t* bytes) {
  if (require_made(call)) call.give(bytes, 0);
}

void destroy_plan(Call& call, cufftHandle plan) { call.destroy<Plan>(key_of(plan)); }

void execute(FftCall& call, std::optional<cufftType> named, const void* input, void* output,
             int direction = CUFFT_FORWARD) {
  if (!require_made(call)) return;
  const Plan& plan = *call.handle;
  const Types types = named ? types_of(call, *named) : Types{plan.in.type, plan.out.type};
  call.require(types.in == plan.in.type && types.out == plan.out.type,
               "the plan is for another type of transform");
  call.require(types.in.parts != types.out.parts || std::abs(direction) == 1, "the direction is {}",
               direction);
  for (const void* data : {input, static_cast<const void*>(output)})
    call.require(reinterpret_cast<uintptr_t>(data) % types.in.complex().bytes() == 0,
                 "the data is not aligned as complex numbers are");
  const bool is_in_place = input == output;
  call.run([=, from = plan.operand("idata", plan.in, input, 'a', is_in_place),
            to = plan.operand("odata", plan.out, output, 'p', is_in_place)](Step& step) {
    const Signals given{step.input(from).first.data, from.type(), from.tensor.axes};
    const Signals made{step.output(to).first.data, to.type(), to.tensor.axes};
    step.compute([&](int64_t) {
      const uint64_t batch = given.axes.back().count;
      // In place, one signal's result may cover another's input.
      const bool is_apart = !is_in_place || given.axes.back().stride * given.type.bytes() ==
                                                made.axes.back().stride * made.type.bytes();
      const bool is_interleaved = given.axes.back().stride < given.axes.front().stride ||
                                  made.axes.back().stride < made.axes.front().stride;
      const uint64_t together = is_apart && !(is_in_place && is_interleaved)
                                    ? std::max<uint64_t>(kElementsInOneTask * batch / from.tensor.ranks(), 1)
                                    : batch;
      step.in_parallel((batch + together - 1) / together, [&](uint64_t task) {
        transform(made, given, direction == CUFFT_FORWARD, task * together,
                  std::min(together, batch - task * together));
      });
    });
  });
}

void get_fft_version(Call& call, int* version) { call.give(version, CUFFT_VERSION); }
void get_fft_property(Call& call, libraryPropertyType property, int* value) {
  call.give_property(property, value, {CUFFT_VER_MAJOR, CUFFT_VER_MINOR, CUFFT_VER_PATCH});
}

}  // namespace

#define FFT(function, count, ...) STAND_IN_WITH(FftCall, function, count, __VA_ARGS__)
#define PLANS(shape, with_handle, with_both)                 \
  STAND_IN(cufftPlan##shape, with_handle, create_plan)       \
  STAND_IN(cufftEstimate##shape, with_handle, plan_and_size) \
  FFT(cufftMakePlan##shape, with_both, make_plan)            \
  FFT(cufftGetSize##shape, with_both, plan_and_size)
PLANS(1d, 4, 5)
PLANS(2d, 4, 5)
PLANS(3d, 5, 6)
PLANS(Many, 11, 12)
FFT(cufftMakePlanMany64, 12, make_plan)
FFT(cufftGetSizeMany64, 12, plan_and_size)
FFT(cufftXtMakePlanMany, 14, make_plan)
FFT(cufftXtGetSizeMany, 14, plan_and_size)
STAND_IN(cufftCreate, 1, add_plan)
STAND_IN(cufftDestroy, 1, destroy_plan)
FFT(cufftGetSize, 2, get_size)
FFT(cufftSetStream, 2, set_stream)
FFT(cufftSetWorkArea, 2, ignore)
FFT(cufftSetAutoAllocation, 2, ignore)
FFT(cufftXtSetWorkAreaPolicy, 3, ignore)
FFT(cufftSetPlanPropertyInt64, 3, ignore)
FFT(cufftResetPlanProperty, 2, ignore)
FFT(cufftExecC2C, 4, execute, CUFFT_C2C)
FFT(cufftExecR2C, 3, execute, CUFFT_R2C)
FFT(cufftExecC2R, 3, execute, CUFFT_C2R)
FFT(cufftExecZ2Z, 4, execute, CUFFT_Z2Z)
FFT(cufftExecD2Z, 3, execute, CUFFT_D2Z)
FFT(cufftExecZ2D, 3, execute, CUFFT_Z2D)
FFT(cufftXtExec, 4, execute, std::nullopt)
STAND_IN(cufftGetVersion, 1, get_fft_version)
STAND_IN(cufftGetProperty, 2, get_fft_property)

}  // namespace ptxemu::libraries
