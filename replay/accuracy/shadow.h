// What is kept beside a warp's floats.
//
// A shadow holds each float's error, the exact value less the computed one, and not the exact value itself.
// So a double's shadow is wider than a double, and a float that nothing has computed needs none. The error is
// split into a share for each line that made some of it. All these are rows over the lanes, called planes,
// and a plane that is absent is all zeros.
#pragma once

#include <boost/intrusive_ptr.hpp>

#include "replay/accuracy/rows.h"

namespace ptxemu::accuracy {

using Plane = uint32_t;
constexpr Plane kValue = 0;  // the computed one: a shadow that disagrees with its float is stale
constexpr Plane kError = 1;
constexpr Plane kScale = 2;      // how large the numbers were whose rounding it inherits, if that is larger
constexpr Plane kMagnified = 3;  // the part of the error that a cancellation has magnified,
constexpr Plane kMagnifier = 4;  // and that cancellation's plane
constexpr Plane kFirstShare = 5;

// The error of an infinity or a NaN is the exact value itself, or zero if that is no better.
inline double finite_part(double value) { return std::isfinite(value) ? value : 0; }
inline double exact_of(double value, double error) { return error == 0 ? value : finite_part(value) + error; }

class FloatShadow;
using ShadowRef = boost::intrusive_ptr<FloatShadow>;  // nobody changes one that is shared

class FloatShadow {
 public:
  static constexpr unsigned kMostPlanes = 24;

  static ShadowRef make(const Precision& type);  // of no lanes
  ShadowRef only(LaneMask some) const;

  unsigned planes() const { return count_; }
  Plane id(unsigned index) const { return ids_[index]; }
  Row& row(unsigned index) { return rows_[index]; }  // the first two are kValue and kError
  const Row& row(unsigned index) const { return rows_[index]; }
  const Row* find(Plane plane) const;
  // Adds it if need be, in place of the least share if there is no room.
  Row& operator[](Plane plane);
  void drop_empty_planes();

  void add_scaled(Plane plane, const Row& factors, const Row& terms);
  // Makes some lanes those of another shadow, in which each may have had another number.
  void take(const FloatShadow& from, LaneMask some, const Lanes<uint32_t>* their_lanes = nullptr);

  const Precision* precision = nullptr;
  LaneMask lanes;  // the others are zero in every plane

 private:
  friend void intrusive_ptr_add_ref(FloatShadow* shadow) { ++shadow->owners_; }
  friend void intrusive_ptr_release(FloatShadow* shadow) {
    if (--shadow->owners_ == 0) recycle(shadow);
  }
  static void recycle(FloatShadow* shadow);
  Row& append(Plane plane);

  uint32_t owners_ = 0;
  uint32_t count_ = 0;
  std::array<Plane, kMostPlanes> ids_;
  std::array<Row, kMostPlanes> rows_;
};

// Adds some lanes of `from` to a shadow that is being built, and may be null so far.
void gather(ShadowRef& into, const FloatShadow& from, LaneMask lanes,
            const Lanes<uint32_t>* their_lanes = nullptr);

// The shadows of up to eight bytes. Each goes with the last byte of its float, which has the sign. So it
// survives when a double travels as two words, or a bf16 is shifted into an f32.
class RegisterShadow {
 public:
  static constexpr unsigned kBytes = 8;

  LaneMask tops() const { return {tops_}; }  // a set of bytes, not of lanes
  const ShadowRef& at(unsigned top) const { return floats_[top]; }
  void set(unsigned top, ShadowRef shadow);
  // Gives a byte another's shadow in these lanes. Those in `keep` keep theirs, and the rest do not matter.
  void assign(unsigned top, const ShadowRef& shadow, LaneMask lanes, LaneMask keep);
  void assign(const RegisterShadow& from, LaneMask lanes, LaneMask keep);
  bool empty() const { return (tops_ | flipped.bits) == 0; }

  // Of a predicate: the lanes in which exact arithmetic gives the opposite, and the comparison's plane.
  LaneMask flipped;
  Plane flipped_by = 0;

 private:
  uint32_t tops_ = 0;
  std::array<ShadowRef, kBytes> floats_;
};

}  // namespace ptxemu::accuracy
