// nvcc: -lcurand
// cuRAND's generators, with calls of every distribution and of odd lengths after one another.
#include <curand.h>

#include "probe.h"

namespace {

constexpr size_t kMost = 600000;
void* memory;

uint64_t hash_of(const void* bytes, size_t count, uint64_t hash) {
  for (size_t i = 0; i < count; ++i) hash = (hash ^ static_cast<const uint8_t*>(bytes)[i]) * 1099511628211;
  return hash;
}

struct Call {
  char kind;  // words, long words, uniform, normal or log-normal; a capital for doubles
  size_t count;
};

// Words and uniform numbers must be the same to the bit.
void ask(int type, bool on_host, int ordering, uint64_t offset, unsigned dimensions,
         const std::vector<Call>& calls) {
  std::string name = std::to_string(type) + (on_host ? "-host-" : "-") + std::to_string(ordering) + "-" +
                     std::to_string(offset) + "-" + std::to_string(dimensions) + "-" + calls[0].kind +
                     std::to_string(calls[0].count);
  curandGenerator_t generator;
  OK((on_host ? curandCreateGeneratorHost : curandCreateGenerator)(&generator, curandRngType_t(type)));
  std::string statuses = std::to_string(curandSetPseudoRandomGeneratorSeed(generator, 0x123456789ab));
  statuses += " " + std::to_string(curandSetGeneratorOrdering(generator, curandOrdering_t(ordering)));
  statuses += " " + std::to_string(curandSetGeneratorOffset(generator, offset));
  statuses += " " + std::to_string(curandSetQuasiRandomGeneratorDimensions(generator, dimensions)) + ":";
  uint64_t hash = 0;
  Sums sums;
  std::vector<double> host(kMost);
  void* out = on_host ? host.data() : memory;
  auto* floats = static_cast<float*>(out);
  auto* doubles = static_cast<double*>(out);
  for (const auto [kind, count] : calls) {
    const int status = kind == 'w' ? curandGenerate(generator, static_cast<unsigned*>(out), count)
                       : kind == 'W'
                           ? curandGenerateLongLong(generator, static_cast<unsigned long long*>(out), count)
                       : kind == 'u' ? curandGenerateUniform(generator, floats, count)
                       : kind == 'U' ? curandGenerateUniformDouble(generator, doubles, count)
                       : kind == 'n' ? curandGenerateNormal(generator, floats, count, 1, 2)
                       : kind == 'N' ? curandGenerateNormalDouble(generator, doubles, count, 1, 2)
                       : kind == 'l' ? curandGenerateLogNormal(generator, floats, count, 0.5F, 0.25F)
                       : kind == 'L' ? curandGenerateLogNormalDouble(generator, doubles, count, 0.5, 0.25)
                                     : curandSetPseudoRandomGeneratorSeed(generator, count);
    statuses += " " + std::to_string(status);
    if (status != 0 || kind == 's') continue;
    const size_t bytes = count * (kind < 'a' ? 8 : 4);
    if (!on_host) OK(cudaMemcpy(host.data(), memory, bytes, cudaMemcpyDeviceToHost));
    if (std::strchr("wWuU", kind) != nullptr) {
      hash = hash_of(host.data(), bytes, hash);
    } else {
      for (size_t i = 0; i < count; ++i)
        sums.add(kind < 'a' ? host[i] : reinterpret_cast<float*>(host.data())[i]);
    }
  }
  std::printf("%s gives %s %016llx\n", name.c_str(), statuses.c_str(), static_cast<unsigned long long>(hash));
  if (sums.squares != 0) sums.print(name, 1e-5);
  OK(curandDestroyGenerator(generator));
}

}  // namespace

int main() {
  OK(cudaMalloc(&memory, kMost * sizeof(double)));
  const std::vector<std::vector<Call>> pseudo = {
      {{'w', 3}, {'u', 300001}, {'w', 5}, {'W', 4}, {'w', 0}, {'s', 9}, {'w', 7}},
      {{'U', 3}, {'U', 300001}, {'w', 300000}},
      {{'n', 6}, {'n', 3}, {'l', 600000}, {'w', 300000}},
      {{'N', 6}, {'N', 3}, {'L', 600000}, {'w', 300000}},
      {{'u', 5}, {'n', 4}, {'U', 3}, {'N', 4}, {'w', 9}}};
  for (const bool on_host : {false, true}) {
    for (const int type : {101, 121, 141, 161}) {
      for (const auto& calls : pseudo) ask(type, on_host, 101, 0, 1, calls);
      for (const int ordering : {100, 103, 201}) ask(type, on_host, ordering, 0, 1, pseudo[0]);
      for (const uint64_t offset : {uint64_t{4099}, uint64_t{1} << 40})
        ask(type, on_host, 101, offset, 1, pseudo[4]);
    }
    for (const int type : {200, 203}) {
      for (const uint64_t offset : {0, 1000}) {
        for (const unsigned dimensions : {1, 3, 3000})
          ask(type, on_host, 201, offset, dimensions,
              {{'w', 6000},
               {'W', 6000},
               {'u', 9000},
               {'U', 3000},
               {'u', 7},
               {'n', 9000},
               {'L', 3000},
               {'N', 3000},
               {'l', 3000}});
      }
      ask(type, on_host, 101, 0, 0, {{'u', 8}});
      ask(type, on_host, 201, 0, 20001, {{'u', 8}});
    }
  }
  curandDirectionVectors32_t* narrow;
  curandDirectionVectors64_t* wide;
  OK(curandGetDirectionVectors32(&narrow, CURAND_DIRECTION_VECTORS_32_JOEKUO6));
  OK(curandGetDirectionVectors64(&wide, CURAND_DIRECTION_VECTORS_64_JOEKUO6));
  std::printf("directions %016llx\n",
              static_cast<unsigned long long>(
                  hash_of(wide, 3000 * sizeof *wide, hash_of(narrow, 3000 * sizeof *narrow, 0))));
  curandGenerator_t generator;
  SAY(curandGetDirectionVectors32(&narrow, CURAND_DIRECTION_VECTORS_64_JOEKUO6));
  SAY(curandCreateGenerator(&generator, curandRngType_t(7)));
  SAY(curandGenerate(nullptr, static_cast<unsigned*>(memory), 4));
  SAY(curandDestroyGenerator(nullptr));
  OK(cudaFree(memory));
}
