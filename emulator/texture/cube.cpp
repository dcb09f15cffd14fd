#include "emulator/texture/cube.h"

#include <algorithm>
#include <cmath>

#include "emulator/texture/fixed_point.h"
#include "numerics/sfu.h"

namespace ptxemu::texture {
namespace {

using numerics::kF32;

// The axis of space along which one of a face's coordinates runs.
struct FaceAxis {
  int axis;
  int sign;
};
constexpr FaceAxis kFaceAxes[kFaces][2] = {{{2, -1}, {1, -1}}, {{2, 1}, {1, -1}}, {{0, 1}, {2, 1}},
                                           {{0, 1}, {2, -1}},  {{0, 1}, {1, -1}}, {{0, -1}, {1, -1}}};

// ptxas scales a direction by rcp.approx of its largest part, and the hardware divides no further.
Direction normalised(Direction direction) {
  uint32_t largest = 0;
  for (const uint32_t part : direction) {
    if (!kF32.is_nan(part)) largest = std::max<uint32_t>(largest, kF32.magnitude(part));
  }
  const auto factor = std::bit_cast<float>(numerics::sfu::rcp(largest));
  for (uint32_t& part : direction) part = std::bit_cast<uint32_t>(std::bit_cast<float>(part) * factor);
  return direction;
}

int face_of(const Direction& unit) {
  const auto rank = [&](int axis) {
    return kF32.is_nan(unit[axis]) ? -1 : std::abs(operand_value(unit[axis]));
  };
  int major = 0;
  for (int axis = 1; axis < 3; ++axis) {
    if (rank(axis) >= rank(major)) major = axis;
  }
  return 2 * major + (operand_value(unit[major]) < 0 ? 1 : 0);
}

FacePoint on_face(int face, const Direction& direction) {
  const auto coordinate = [&](FaceAxis along) -> uint32_t {
    return direction[along.axis] ^ kF32.sign(along.sign < 0);
  };
  return {face, coordinate(kFaceAxes[face][0]), coordinate(kFaceAxes[face][1])};
}

}  // namespace

FacePoint project(const Direction& direction) {
  const Direction unit = normalised(direction);
  return on_face(face_of(unit), unit);
}

FacePoint project_onto(int face, const Direction& direction) {
  Direction unit = normalised(direction);
  if (const int own = face_of(unit) / 2; own != face / 2) {
    const float rise = std::bit_cast<float>(unit[face / 2]) * (face % 2 == 0 ? 1.0F : -1.0F);
    unit[own] = std::bit_cast<uint32_t>(std::copysign(2 - rise, std::bit_cast<float>(unit[own])));
  }
  return on_face(face, unit);
}

void cross_edge(int size, int& x, int& y, int& slice) {
  if (is_corner(size, x, y)) y = std::clamp(y, 0, size - 1);
  if (x >= 0 && x < size && y >= 0 && y < size) return;

  // The texel's centre in space, in half texels, folded over the edge.
  const int face = slice % kFaces;
  const auto [s, t] = kFaceAxes[face];
  std::array<int, 3> centre{};
  centre[face / 2] = face % 2 == 0 ? size - 1 : 1 - size;
  centre[s.axis] = s.sign * (2 * x + 1 - size);
  centre[t.axis] = t.sign * (2 * y + 1 - size);

  const int major = x < 0 || x >= size ? s.axis : t.axis;
  const int next = 2 * major + (centre[major] < 0 ? 1 : 0);
  const auto index = [&](FaceAxis along) { return (along.sign * centre[along.axis] + size - 1) / 2; };
  x = index(kFaceAxes[next][0]);
  y = index(kFaceAxes[next][1]);
  slice += next - face;
}

}  // namespace ptxemu::texture
