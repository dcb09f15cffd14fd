// The faces of a cube map: +x, -x, +y, -y, +z, -z.
#pragma once

#include <array>
#include <cstdint>

namespace ptxemu::texture {

constexpr int kFaces = 6;

using Direction = std::array<uint32_t, 3>;  // floats

struct FacePoint {
  int face = 0;
  uint32_t s = 0;  // floats, from -1 to 1
  uint32_t t = 0;
};

FacePoint project(const Direction& direction);
// The same in the coordinates of a face that need not be its own: the cube is unfolded around that face.
FacePoint project_onto(int face, const Direction& direction);

inline bool is_corner(int size, int x, int y) { return (x < 0 || x >= size) && (y < 0 || y >= size); }

// Moves a texel that lies just off its face to the neighbouring face. `slice` counts faces, over all cubes.
void cross_edge(int size, int& x, int& y, int& slice);

}  // namespace ptxemu::texture
