// cuRAND's host API.
#include <curand.h>
#include <sys/mman.h>

#include <cmath>

#include "runtime/libraries/call.h"
#include "runtime/libraries/rand/engines.h"

namespace ptxemu::libraries {
namespace {

constexpr unsigned kMostDimensions = 20'000;

struct Generator : Queue {
  static constexpr int kIfUnknown = CURAND_STATUS_NOT_INITIALIZED;

  curandRngType_t type = CURAND_RNG_PSEUDO_XORWOW;
  bool is_on_host = false;
  uint64_t seed = 0;
  uint64_t offset = 0;  // It moves on as values are made, and a new seed does not put it back.
  unsigned dimensions = 1;
  int ordering = CURAND_ORDERING_PSEUDO_DEFAULT;
  std::shared_ptr<Engine> engine;  // A new setting makes a new one. Work that is queued keeps the old.

  bool is_quasi() const { return type >= CURAND_RNG_QUASI_DEFAULT; }
  bool has_long_words() const { return type >= CURAND_RNG_QUASI_SOBOL64; }
};
using GeneratorCall = CallWith<Generator>;

void create_generator(Call& call, bool on_host, curandGenerator_t* handle, curandRngType_t type) {
  Generator generator;
  generator.is_on_host = on_host;
  generator.type = type == CURAND_RNG_PSEUDO_DEFAULT  ? CURAND_RNG_PSEUDO_XORWOW
                   : type == CURAND_RNG_QUASI_DEFAULT ? CURAND_RNG_QUASI_SOBOL32
                                                      : type;
  const std::array known = {
      CURAND_RNG_PSEUDO_XORWOW,  CURAND_RNG_PSEUDO_MRG32K3A,         CURAND_RNG_PSEUDO_MTGP32,
      CURAND_RNG_PSEUDO_MT19937, CURAND_RNG_PSEUDO_PHILOX4_32_10,    CURAND_RNG_QUASI_SOBOL32,
      CURAND_RNG_QUASI_SOBOL64,  CURAND_RNG_QUASI_SCRAMBLED_SOBOL32, CURAND_RNG_QUASI_SCRAMBLED_SOBOL64};
  call.require_or(CURAND_STATUS_TYPE_ERROR, std::ranges::count(known, generator.type) != 0,
                  "{} is no type of generator", int{type});
  if (!on_host) call.start_device();
  call.create(handle, generator);
}

template <class T>
void change(GeneratorCall& call, T Generator::*setting, std::type_identity_t<T> value) {
  if (!call.ok()) return;
  *call.handle.*setting = value;
  call.handle->engine = nullptr;
}

void set_seed(GeneratorCall& call, uint64_t seed) {
  call.support(!call.handle->is_quasi(), "a seed for a quasirandom generator");
  Generator& it = *call.handle;
  // Two oddities of cuRAND's, for a generator that has been used.
  if (it.engine && it.type == CURAND_RNG_PSEUDO_PHILOX4_32_10 && it.offset >= 4) it.offset /= 4;
  if (it.engine && it.type == CURAND_RNG_PSEUDO_MTGP32 && !it.is_on_host) return;
  change(call, &Generator::seed, seed);
}

void set_offset(GeneratorCall& call, uint64_t offset) {
  const curandRngType_t type = call.handle->type;
  call.support(type != CURAND_RNG_PSEUDO_MTGP32 && type != CURAND_RNG_PSEUDO_MT19937,
               "an offset for a Mersenne twister");
  change(call, &Generator::offset, offset);
}

void set_ordering(GeneratorCall& call, int ordering) {
  const bool is_pseudo =
      ordering >= CURAND_ORDERING_PSEUDO_BEST && ordering <= CURAND_ORDERING_PSEUDO_DYNAMIC;
  call.require(call.handle->is_quasi() ? ordering == CURAND_ORDERING_QUASI_DEFAULT : is_pseudo,
               "{} is no ordering for this generator", ordering);
  change(call, &Generator::ordering, ordering);
}

void set_dimensions(GeneratorCall& call, unsigned dimensions) {
  call.support(call.handle->is_quasi(), "dimensions for a pseudorandom generator");
  call.require(dimensions >= 1 && dimensions <= kMostDimensions,
               "there may be 1 to {} dimensions, and not {}", kMostDimensions, dimensions);
  change(call, &Generator::dimensions, dimensions);
}

std::shared_ptr<Engine> make_engine(GeneratorCall& call) {
  const Generator& it = *call.handle;
  if (it.ordering == CURAND_ORDERING_PSEUDO_SEEDED) call.lack("with the seeded ordering");
  if (it.ordering == CURAND_ORDERING_PSEUDO_DYNAMIC) call.lack("with the dynamic ordering");
  if (it.dimensions > kSobolDimensions) call.lack(fmt::format("in over {} dimensions", kSobolDimensions));
  if (!call.ok()) return nullptr;
  const bool is_legacy = it.ordering == CURAND_ORDERING_PSEUDO_LEGACY;
  switch (it.type) {
    case CURAND_RNG_PSEUDO_XORWOW: return make_xorwow(it.seed, it.offset);
    case CURAND_RNG_PSEUDO_MRG32K3A: return make_mrg32k3a(it.seed, it.offset, is_legacy);
    case CURAND_RNG_PSEUDO_MTGP32: return make_mtgp32(it.seed, is_legacy);
    case CURAND_RNG_PSEUDO_PHILOX4_32_10: return make_philox(it.seed, it.offset);
    case CURAND_RNG_QUASI_SOBOL32: return make_sobol<uint32_t>(it.dimensions, it.offset);
    case CURAND_RNG_QUASI_SOBOL64: return make_sobol<uint64_t>(it.dimensions, it.offset);
    default: return call.lack(it.is_quasi() ? "with a scrambled Sobol generator" : "with MT19937"), nullptr;
  }
}

void prepare(GeneratorCall& call) {
  if (call.ok() && !call.handle->engine) call.handle->engine = make_engine(call);
}

template <class T>
void generate(GeneratorCall& call, Distribution distribution, T* output, size_t count,
              const std::function<T(T)>& reshape = nullptr) {
  const Generator& it = *call.handle;
  constexpr bool kIsWide = sizeof(T) == 8;
  const bool in_pairs = it.type == CURAND_RNG_PSEUDO_XORWOW || it.type == CURAND_RNG_PSEUDO_MRG32K3A;
  const unsigned multiple = in_pairs && distribution == Distribution::Normal ? 2 : it.dimensions;
  call.support(distribution != Distribution::Bits || kIsWide == it.has_long_words(),
               "words of this width from this generator");
  call.require_or(CURAND_STATUS_LENGTH_NOT_MULTIPLE, count % multiple == 0,
                  "the count is {}, and must be a multiple of {}", count, multiple);
  prepare(call);
  if (!call.ok() || count == 0) return;
  call.handle->offset += count / multiple;
  const auto fill = [=, engine = it.engine](T* values) {
    engine->fill(distribution, kIsWide, values, count);
    if (reshape) std::transform(values, values + count, values, reshape);
  };
  const ElementType type = std::is_integral_v<T> ? ElementType{kIsWide ? ptx::Type::U64 : ptx::Type::U32}
                           : kIsWide             ? kD
                                                 : kS;
  if (it.is_on_host) return call.is_on_host("outputPtr", output) ? fill(output) : void();
  call.run([=](Step& step) {
    const Views values = step.output(array("outputPtr", type, output, 'i', static_cast<int64_t>(count)));
    step.compute([&](int64_t) { fill(values.as<T>()); });
  });
}

template <class T>
void generate_normal(GeneratorCall& call, bool is_logarithmic, T* output, size_t count, T mean, T deviation) {
  generate<T>(call, Distribution::Normal, output, count, [=](T value) {
    value = std::fma(value, deviation, mean);
    return is_logarithmic ? std::exp(value) : value;
  });
}

// A program may read as many dimensions as NVIDIA's table has. It stops at those that we lack, and does not
// get wrong ones.
template <class Word>
Word* direction_table() {
  constexpr size_t kRowBytes = sizeof(Word) * std::numeric_limits<Word>::digits;
  constexpr size_t kKnown = kSobolDimensions * kRowBytes;
  constexpr size_t kReadable = (kKnown + 0xffff) & ~size_t{0xffff};
  auto* room = static_cast<std::byte*>(
      mmap(nullptr, kReadable + kMostDimensions * kRowBytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  if (room == MAP_FAILED || mprotect(room, kReadable, PROT_READ | PROT_WRITE) != 0) throw std::bad_alloc();
  auto* table = reinterpret_cast<Word*>(room + kReadable - kKnown);
  fill_sobol_directions(table, kSobolDimensions);
  return table;
}

template <class Word>
void give_directions(Call& call, int plain_set, auto** vectors, int set) {
  if (set == plain_set + 1) call.lack("for scrambled vectors");
  if (!call.require(set == plain_set, "{} is no set of vectors of this width", set)) return;
  static void* const table = direction_table<Word>();
  call.give(vectors, table);
}

void give_rand_version(Call& call, int* version) { call.give(version, CURAND_VERSION); }
void give_rand_property(Call& call, libraryPropertyType property, int* value) {
  call.give_property(property, value, {CURAND_VER_MAJOR, CURAND_VER_MINOR, CURAND_VER_PATCH});
}

}  // namespace

#define RAND(function, count, ...) STAND_IN_WITH(GeneratorCall, function, count, __VA_ARGS__)
STAND_IN(curandCreateGenerator, 2, create_generator, false)
STAND_IN(curandCreateGeneratorHost, 2, create_generator, true)
STAND_IN(curandDestroyGenerator, 1, destroy_object<Generator>)
STAND_IN(curandGetVersion, 1, give_rand_version)
STAND_IN(curandGetProperty, 2, give_rand_property)
STAND_IN(curandGetDirectionVectors32, 2, give_directions<uint32_t>, CURAND_DIRECTION_VECTORS_32_JOEKUO6)
STAND_IN(curandGetDirectionVectors64, 2, give_directions<uint64_t>, CURAND_DIRECTION_VECTORS_64_JOEKUO6)
RAND(curandSetStream, 2, set_stream)
RAND(curandSetPseudoRandomGeneratorSeed, 2, set_seed)
RAND(curandSetGeneratorOffset, 2, set_offset)
RAND(curandSetGeneratorOrdering, 2, set_ordering)
RAND(curandSetQuasiRandomGeneratorDimensions, 2, set_dimensions)
RAND(curandGenerateSeeds, 1, prepare)
RAND(curandGenerate, 3, generate, Distribution::Bits)
RAND(curandGenerateLongLong, 3, generate, Distribution::Bits)
RAND(curandGenerateUniform, 3, generate, Distribution::Uniform)
RAND(curandGenerateUniformDouble, 3, generate, Distribution::Uniform)
RAND(curandGenerateNormal, 5, generate_normal, false)
RAND(curandGenerateNormalDouble, 5, generate_normal, false)
RAND(curandGenerateLogNormal, 5, generate_normal, true)
RAND(curandGenerateLogNormalDouble, 5, generate_normal, true)

}  // namespace ptxemu::libraries
