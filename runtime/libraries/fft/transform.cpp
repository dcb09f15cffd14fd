#include "runtime/libraries/fft/transform.h"

#include <pocketfft_hdronly.h>

#include <numeric>

namespace ptxemu::libraries {
namespace {

// Some signals of a batch, in floats or doubles and without gaps.
class Gathered {
 public:
  Gathered(const Signals& signals, uint64_t first, uint64_t count)
      : signals_(signals), type_(signals.type.widened()) {
    signals_.data += static_cast<int64_t>(first) * signals.axes.back().stride * signals.type.bytes();
    signals_.axes.back().count = count;
    ptrdiff_t bytes = type_.bytes();
    for (const Axis& axis : signals_.axes) {
      shape.insert(shape.begin(), axis.count);
      strides.insert(strides.begin(), std::exchange(bytes, bytes * static_cast<ptrdiff_t>(axis.count)));
    }
    room_ = std::make_unique_for_overwrite<std::byte[]>(bytes);
  }

  template <class T>
  T* as() const {
    return reinterpret_cast<T*>(room_.get());
  }
  void load() const {
    each_plane([](const View& own, const View& theirs) { assign(own, theirs); });
  }
  void store() const {
    each_plane([](const View& own, const View& theirs) { assign(theirs, own); });
  }

  pocketfft::shape_t shape;  // the slowest first
  pocketfft::stride_t strides;

 private:
  void each_plane(void (*visit)(const View&, const View&)) const {
    std::vector<Axis> axes = signals_.axes;
    axes.resize(4, {.count = 1});
    const auto rows = static_cast<int64_t>(axes[0].count);
    const auto columns = static_cast<int64_t>(axes[1].count);
    View own{room_.get(), type_, rows, columns};
    for (int64_t outer = 0; outer < static_cast<int64_t>(axes[3].count); ++outer) {
      for (int64_t inner = 0; inner < static_cast<int64_t>(axes[2].count);
           ++inner, own.data = own.at(0, columns)) {
        std::byte* plane =
            signals_.data + (outer * axes[3].stride + inner * axes[2].stride) * signals_.type.bytes();
        visit(own, {plane, signals_.type, rows, columns, axes[0].stride, axes[1].stride});
      }
    }
  }

  Signals signals_;
  ElementType type_;
  std::unique_ptr<std::byte[]> room_;
};

template <class T>
void transform_as(const Gathered& to, const Gathered& from, int parts_made, int parts_given,
                  bool is_forward) {
  using Pair = std::complex<T>;
  pocketfft::shape_t axes(from.shape.size() - 1);
  std::iota(axes.begin(), axes.end(), 1);
  if (parts_given == 1) {
    pocketfft::r2c(from.shape, from.strides, to.strides, axes, true, from.as<T>(), to.as<Pair>(), T{1});
  } else if (parts_made == 1) {
    pocketfft::c2r(to.shape, from.strides, to.strides, axes, false, from.as<Pair>(), to.as<T>(), T{1});
  } else {
    pocketfft::c2c(from.shape, from.strides, to.strides, axes, is_forward, from.as<Pair>(), to.as<Pair>(),
                   T{1});
  }
}

}  // namespace

void transform(const Signals& to, const Signals& from, bool is_forward, uint64_t first, uint64_t count) {
  const Gathered input(from, first, count);
  const Gathered output(to, first, count);
  input.load();
  (to.type.is_double() ? transform_as<double> : transform_as<float>)(output, input, to.type.parts,
                                                                     from.type.parts, is_forward);
  output.store();
}

}  // namespace ptxemu::libraries
