#pragma once

#include <Eigen/Core>

#include "runtime/libraries/view.h"

namespace ptxemu::libraries {

template <class T>
using DenseMap = Eigen::Map<Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic>, 0, Eigen::OuterStride<>>;

template <class T>
DenseMap<T> as_matrix(const Packed& packed) {
  return {static_cast<T*>(packed.data()), packed.view().rows, packed.view().columns,
          Eigen::OuterStride<>(packed.ld())};
}

template <class T>
T as_scalar(Complex value) {
  if constexpr (std::is_floating_point_v<T>) {
    return static_cast<T>(value.real());
  } else {
    return T(value);
  }
}

}  // namespace ptxemu::libraries
