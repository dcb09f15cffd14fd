// Arrays, texels and operands from a fixed seed, and digests of what comes of them.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <random>
#include <vector>

#include "../runtime/require.h"

inline std::mt19937 random_word;
inline FILE* raw_results = nullptr;  // every word behind the digests, to find a difference with

inline int random_below(int limit) { return static_cast<int>(random_word() % limit); }
inline int random_within(int low, int high) { return low + random_below(high - low + 1); }
inline float random_float(float low, float high) { return low + (high - low) * (random_word() * 0x1p-32f); }

inline uint32_t bits_of(float value) {
  uint32_t bits;
  std::memcpy(&bits, &value, sizeof bits);
  return bits;
}

// Mostly ordinary numbers of like size, with zeros, subnormals, infinities and NaNs among them.
inline uint32_t random_float_code(int bits) {
  const int fraction_bits = bits == 32 ? 23 : 10;
  const uint32_t top = bits == 32 ? 255 : 31;
  uint32_t exponent = top / 2 + random_within(-2, 2);
  uint32_t fraction = random_word() % (1U << fraction_bits);
  if (random_below(40) == 0) {
    exponent = random_below(3) == 0 ? top : 0;
    fraction *= random_below(2);
  }
  return random_word() % 2 << (bits - 1) | exponent << fraction_bits | fraction;
}

struct Digest {
  uint64_t state = 0xcbf29ce484222325;  // FNV-1a

  void add(const void* data, size_t bytes) {
    if (raw_results != nullptr) std::fwrite(data, 1, bytes, raw_results);
    for (size_t i = 0; i < bytes; ++i) state = (state ^ static_cast<const uint8_t*>(data)[i]) * 0x100000001b3;
  }
  void print(const char* name) const {
    std::printf("%s: %016llx\n", name, static_cast<unsigned long long>(state));
  }
};

enum Shape { kBuffer, kPitched, kLine, kLines, kPlane, kPlanes, kVolume, kCube, kCubes };

struct Format {
  const char* name;
  cudaChannelFormatDesc channels;
  bool normalized = false;  // the read mode
  bool srgb = false;
  int block_bytes = 0;

  int element_bytes() const {
    return block_bytes ? block_bytes : (channels.x + channels.y + channels.z + channels.w) / 8;
  }
  bool gives_floats() const { return normalized || channels.f >= cudaChannelFormatKindFloat; }
};

inline std::vector<uint8_t> random_texels(const Format& format, size_t bytes) {
  std::vector<uint8_t> texels(bytes);
  const int step = format.channels.f == cudaChannelFormatKindFloat ? format.channels.x / 8 : 1;
  for (size_t i = 0; i < bytes; i += step) {
    const uint32_t code = step > 1 ? random_float_code(step * 8) : random_word();
    std::memcpy(&texels[i], &code, step);
  }
  return texels;
}

inline cudaExtent random_extent(Shape shape) {
  const size_t width = random_within(1, 40), height = random_within(1, 20), depth = random_within(1, 9);
  switch (shape) {
    case kBuffer:
    case kLine: return {width};
    case kLines: return {width, 0, depth};
    case kPitched:
    case kPlane: return {width, height};
    case kCube: return {height, height, 6};
    case kCubes: return {height, height, 6 * (1 + depth % 3)};
    default: return {width, height, depth};
  }
}

inline unsigned flags_of(Shape shape) {
  return (shape == kLines || shape == kPlanes || shape == kCubes ? cudaArrayLayered : 0) |
         (shape >= kCube ? cudaArrayCubemap : 0);
}

// Fills an array with random texels, or reads it back.
inline std::vector<uint8_t> transfer(cudaArray_t array, const Format& format, cudaMemcpyKind direction) {
  cudaMemcpy3DParms box{};
  OK(cudaArrayGetInfo(nullptr, &box.extent, nullptr, array));
  box.extent.height = std::max<size_t>(box.extent.height, 1);
  box.extent.depth = std::max<size_t>(box.extent.depth, 1);
  const size_t side = format.block_bytes ? 4 : 1;
  const size_t pitch = (box.extent.width + side - 1) / side * format.element_bytes();
  const size_t rows = (box.extent.height + side - 1) / side;
  std::vector<uint8_t> texels = random_texels(format, pitch * rows * box.extent.depth);
  const bool up = direction == cudaMemcpyHostToDevice;
  (up ? box.dstArray : box.srcArray) = array;
  (up ? box.srcPtr : box.dstPtr) = make_cudaPitchedPtr(texels.data(), pitch, pitch, rows);
  box.kind = direction;
  OK(cudaMemcpy3D(&box));
  return texels;
}
