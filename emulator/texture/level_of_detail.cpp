// An H100 measures gradients in floats of ten bits, and takes no square root.
#include "emulator/texture/level_of_detail.h"

#include <algorithm>
#include <cmath>

#include "emulator/texture/cube.h"
#include "emulator/texture/fixed_point.h"

namespace ptxemu::texture {
namespace {

using Vector = std::array<double, 3>;

constexpr int kFractionBits = 9;
constexpr int kLevelBits = 8;
constexpr int kFarthestLevel = 256;
constexpr int kBaseLevel = -32;  // what ptxas asks for when PTX names none

// 256 · log2(1 + i / 256), as measured.
constexpr std::array<uint8_t, 256> kLogarithms{
    0,   2,   4,   5,   6,   8,   9,   11,  12,  13,  15,  16,  18,  19,  20,  22,  23,  24,  26,  27,
    28,  30,  31,  32,  34,  35,  36,  38,  39,  40,  42,  43,  44,  45,  47,  48,  49,  50,  52,  53,
    54,  55,  57,  58,  59,  60,  62,  63,  64,  65,  66,  68,  69,  70,  71,  72,  74,  75,  76,  77,
    78,  79,  81,  82,  83,  84,  85,  86,  88,  89,  90,  91,  92,  93,  94,  95,  97,  98,  99,  100,
    101, 102, 103, 104, 105, 106, 107, 109, 110, 111, 112, 113, 114, 115, 116, 117, 118, 119, 120, 121,
    122, 123, 124, 125, 126, 127, 128, 129, 130, 131, 132, 133, 135, 136, 137, 137, 138, 139, 140, 141,
    142, 143, 144, 145, 146, 147, 148, 149, 150, 151, 152, 153, 154, 155, 156, 157, 158, 159, 160, 161,
    162, 162, 163, 164, 165, 166, 167, 168, 169, 170, 171, 172, 173, 173, 174, 175, 176, 177, 178, 179,
    180, 181, 181, 182, 183, 184, 185, 186, 187, 188, 188, 189, 190, 191, 192, 193, 194, 195, 195, 196,
    197, 198, 199, 200, 200, 201, 202, 203, 204, 205, 205, 206, 207, 208, 209, 210, 210, 211, 212, 213,
    214, 214, 215, 216, 217, 218, 218, 219, 220, 221, 222, 222, 223, 224, 225, 226, 226, 227, 228, 229,
    229, 230, 231, 232, 233, 233, 234, 235, 236, 236, 237, 238, 239, 239, 240, 241, 242, 242, 243, 244,
    245, 245, 246, 247, 248, 248, 249, 250, 251, 251, 252, 253, 253, 254, 255, 255};

int exponent_of(double value) { return value == 0 ? -1000 : std::ilogb(value); }

// Keeps `bits` binary places below 2^exponent, after adding `nudge` of the last one to the magnitude.
double cut(double value, int exponent, double nudge = 0, int bits = kFractionBits) {
  if (value == 0) return 0;
  const double units = std::floor(std::ldexp(std::abs(value), bits - exponent) + nudge);
  return std::copysign(std::ldexp(units, exponent - bits), value);
}
double cut(double value) { return cut(value, exponent_of(value)); }

// The multiplier drops what lies more than three places below the result from each partial product.
double in_texels(double gradient, uint32_t size) {
  gradient = cut(std::clamp(gradient, -0x1p100, 0x1p100));
  size = static_cast<uint32_t>(cut(size));
  const int exponent = exponent_of(gradient) + exponent_of(size);
  double product = 0;
  for (uint32_t rest = size; rest != 0; rest &= rest - 1)
    product += cut(gradient * (rest & -rest), exponent, 0, kFractionBits + 3);
  return cut(cut(product, exponent, 7.0 / 8));
}

double times(double value, double factor) { return cut(value * factor, exponent_of(value), 0.5); }

// The longest side, 11/32 of the next, and a quarter of the shortest; all times `scale`.
double length_of(Vector sides, double scale = 1) {
  for (double& side : sides) side = std::abs(side);
  std::ranges::sort(sides);
  const double next = cut(times(sides[1], scale * 11 / 8));
  return cut(cut(times(sides[2], scale)) + (next + cut(cut(times(sides[0], scale)), exponent_of(next))) / 4);
}

// 11/16 stands for one over the square root of two.
double diagonal(const Vector& x, const Vector& y, int sign) {
  Vector sum;
  for (unsigned axis = 0; axis < 3; ++axis) {
    const int exponent = std::max(exponent_of(x[axis]), exponent_of(y[axis])) - 1;
    sum[axis] = cut(cut(x[axis], exponent) + sign * cut(y[axis], exponent));
  }
  return length_of(sum, 11.0 / 8) / 2;
}

// The hardware takes only 2D gradients. For the others, the driver fetches at neighbouring points.
Vector gradient_of(const Descriptor& texture, const Fetch& fetch, const std::array<uint32_t, 3>& given) {
  if (texture.shape != Shape::Volume && !texture.is_cube())
    return {operand_value(given[0]), operand_value(given[1]), 0};
  Direction neighbour;
  for (unsigned axis = 0; axis < 3; ++axis)
    neighbour[axis] =
        std::bit_cast<uint32_t>(std::bit_cast<float>(fetch.at[axis]) + std::bit_cast<float>(given[axis]));
  const auto difference = [](uint32_t to, uint32_t from) {
    return operand_value(std::bit_cast<uint32_t>(std::bit_cast<float>(to) - std::bit_cast<float>(from)));
  };
  if (texture.shape == Shape::Volume) {
    return {difference(neighbour[0], fetch.at[0]), difference(neighbour[1], fetch.at[1]),
            difference(neighbour[2], fetch.at[2])};
  }
  const FacePoint from = project(fetch.at);
  const FacePoint to = project_onto(from.face, neighbour);
  return {difference(to.s, from.s) / 2, difference(to.t, from.t) / 2, 0};
}

int level_of_gradients(const Descriptor& texture, const Fetch& fetch) {
  std::array<Vector, 2> steps;
  for (unsigned i = 0; i < 2; ++i) {
    steps[i] = gradient_of(texture, fetch, fetch.gradients[i]);
    for (unsigned axis = 0; axis < 3; ++axis)
      steps[i][axis] = in_texels(steps[i][axis], texture.levels[0].size[axis]);
  }
  const auto& [x, y] = steps;
  const double longest = std::max({length_of(x), length_of(y), diagonal(x, y, 1), diagonal(x, y, -1)});
  if (longest == 0) return -kFarthestLevel * kLevelUnit;
  const int exponent = exponent_of(longest);
  return exponent * kLevelUnit +
         kLogarithms[static_cast<size_t>(std::ldexp(longest, kLevelBits - exponent)) - kLevelUnit];
}

}  // namespace

int level_of_detail(const Descriptor& texture, const FetchForm& form, const Fetch& fetch) {
  int level = kBaseLevel * kLevelUnit;
  if (form.detail == Detail::Gradient) level = level_of_gradients(texture, fetch);
  if (form.detail == Detail::Level)
    level = static_cast<int>(std::clamp<double>(operand_value(fetch.level), -kFarthestLevel, kFarthestLevel) *
                             kLevelUnit);
  const Sampling& sampling = texture.sampling;
  level = std::max(std::min(level + sampling.level_bias, sampling.greatest_level), sampling.least_level);
  return std::clamp(level, 0, (texture.level_count - 1) * kLevelUnit);
}

}  // namespace ptxemu::texture
