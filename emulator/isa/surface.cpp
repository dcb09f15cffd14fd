// PTX ISA, "Surface Instructions", and txq. They are rare enough to take every step with care.
#include "emulator/texture/surface.h"

#include <fmt/core.h>

#include <bit>
#include <cstring>
#include <mutex>

#include "emulator/isa/footprint.h"
#include "emulator/isa/image_access.h"
#include "emulator/isa/images.h"
#include "emulator/machine/poison/publication.h"
#include "emulator/texture/sampler.h"

namespace ptxemu::isa {
namespace {

using texture::Descriptor;

enum class Boundary : uint8_t { Trap, Clamp, Zero };
enum class Reduction : uint8_t { Add, Min, Max, And, Or };

struct alignas(uint64_t) SurfaceMode {
  texture::Geometry geometry;
  Boundary boundary;
  Reduction reduction;
  bool formatted;       // .p: x counts texels, or a reduction's operands, and not bytes
  uint8_t first_datum;  // among the sources
  uint8_t datum_bytes;
  uint8_t data;
  uint8_t unused;
};

template <class T>
T reduced(Reduction reduction, T old, T operand, bool is_signed) {
  using Signed = std::make_signed_t<T>;
  const bool is_less = is_signed ? static_cast<Signed>(operand) < static_cast<Signed>(old) : operand < old;
  switch (reduction) {
    case Reduction::Add: return old + operand;
    case Reduction::Min: return is_less ? operand : old;
    case Reduction::Max: return is_less ? old : operand;
    case Reduction::And: return old & operand;
    default: return old | operand;
  }
}

class LaneSurface {
 public:
  LaneSurface(Step& step, unsigned lane, const SurfaceMode& mode)
      : step_(step),
        lane_(lane),
        mode_(mode),
        layered_(texture::is_layered(mode.geometry)),
        access_(step, lane,
                LaneMask::below(1 + (layered_ ? 1 : 0) + texture::coordinates_of(mode.geometry)).bits),
        surface_(access_.open(ImageTag::Surface)) {}

  bool packs() const { return mode_.formatted && step_.info.dataflow() == Dataflow::Store; }
  const Descriptor* surface() const { return surface_; }

  void run() {
    const bool found = surface_ != nullptr && find();
    if (step_.info.dataflow() == Dataflow::Load) return load(found);
    if (!found) return;
    if (step_.info.dataflow() == Dataflow::Store) return packs() ? store_formatted() : store();
    mode_.datum_bytes == 8 ? reduce<uint64_t>() : reduce<uint32_t>();
  }

 private:
  texture::SurfacePoint point() const {
    const auto source = [&](unsigned index) { return static_cast<int32_t>(step_.sources[index][lane_]); };
    const unsigned axes = texture::coordinates_of(mode_.geometry);
    const unsigned x = layered_ ? 2 : 1;
    return {source(x), axes > 1 ? source(x + 1) : 0, layered_ ? source(1) : axes > 2 ? source(x + 2) : 0};
  }

  Object array() const {
    return object_of(step_.warp.cta().context().memory.find(DeviceAddress{surface_->texels}));
  }

  bool find() {
    const uint32_t bytes = packs() ? surface_->format.element_bytes() : mode_.datum_bytes * mode_.data;
    texture::SurfacePoint at = point();
    if (mode_.formatted) at.byte *= bytes;
    if (at.byte % bytes != 0) {
      access_.report(BadAccess::Kind::Misaligned, true,
                     fmt::format("a surface access of {} bytes has an x of {}, which is no multiple of that",
                                 bytes, at.byte),
                     "a surface's x counts bytes: multiply it by the size of the type", array());
      return false;
    }
    const auto offset =
        texture::locate(*surface_, mode_.geometry, at, bytes, mode_.boundary == Boundary::Clamp);
    if (!offset) {
      report_outside(at, bytes);
      return false;
    }
    const Dataflow dataflow = step_.info.dataflow();
    address_ = surface_->texels + *offset;
    region_ = access_.reach(address_, bytes,
                            dataflow == Dataflow::Load    ? AccessKind::Read
                            : dataflow == Dataflow::Store ? AccessKind::Write
                                                          : AccessKind::Update);
    if (region_ != nullptr) host_ = region_->storage->data() + region_->offset_of(address_, 0);
    return region_ != nullptr;
  }

  void report_outside(const texture::SurfacePoint& at, uint32_t bytes) {
    const bool traps = mode_.boundary == Boundary::Trap;
    if (!texture::answers(*surface_, mode_.geometry)) {
      access_.report(BadAccess::Kind::OutOfBounds, traps,
                     fmt::format("a {}D access cannot reach a surface over {}",
                                 texture::coordinates_of(mode_.geometry), name_of(surface_->shape)),
                     "use the function that has as many coordinates as the array", array());
    } else if (traps) {
      const auto [width, height, depth] = surface_->levels[0].size;
      access_.report(
          BadAccess::Kind::OutOfBounds, true,
          fmt::format(
              "a surface access of {} bytes at ({}, {}, {}) lies outside its array of ({} bytes, {}, {})",
              bytes, at.byte, at.row, at.slice, uint64_t{width} * surface_->format.element_bytes(), height,
              depth),
          "check the coordinates, of which x counts bytes; or pass cudaBoundaryModeClamp or "
          "cudaBoundaryModeZero",
          array());
    }
  }

  void load(bool found) {
    for (unsigned i = 0; i < mode_.data; ++i) {
      uint64_t bits = 0;
      const unsigned offset = i * mode_.datum_bytes;
      if (found) std::memcpy(&bits, host_ + offset, mode_.datum_bytes);
      access_.give(i, bits,
                   found ? access_.poison_at(*region_, address_ + offset, mode_.datum_bytes) : Poison{});
    }
  }

  uint64_t datum(unsigned index) const { return step_.sources[mode_.first_datum + index][lane_]; }
  Poison datum_poison(unsigned index) const { return step_.source_poison(mode_.first_datum + index, lane_); }

  // Gives bytes that were just written their poison, as a store to global memory does.
  void publish(unsigned offset, unsigned bytes, Poison poison) {
    if (!step_.policy.any()) return;
    if (poison.taint == Taint::Unwritten && poison.spliced) poison = {};
    uint64_t bits = 0;
    std::memcpy(&bits, host_ + offset, bytes);
    const Publication publication = publication_of(bits, bytes, poison, step_.warp.cta().is_operator());
    if (publication.reported)
      step_.warp.cta().report_poison(step_.warp, step_.op, lane_, PoisonUse::Kind::Store, poison,
                                     address_ + offset, region_->object);
    if (Shadow* shadow = region_->storage->shadow())
      shadow->write(region_->offset_of(address_ + offset, 0), bytes,
                    step_.representative(step_.dated(publication.kept, lane_)));
  }

  void store() {
    for (unsigned i = 0; i < mode_.data; ++i) {
      const uint64_t bits = datum(i);
      std::memcpy(host_ + i * mode_.datum_bytes, &bits, mode_.datum_bytes);
      publish(i * mode_.datum_bytes, mode_.datum_bytes, datum_poison(i));
    }
  }

  void store_formatted() {
    const texture::Format& format = surface_->format;
    texture::Texel values{};
    for (unsigned i = 0; i < mode_.data; ++i) values[i] = datum(i);
    texture::pack(format, values, host_);
    const unsigned bytes = format.bits / 8;
    for (unsigned i = 0; i < format.channels; ++i) {
      const Poison poison = i < mode_.data ? datum_poison(i) : Poison{};
      const bool converts_unwritten = bytes < 4 && poison.taint >= Taint::Unwritten;
      publish(
          i * bytes, bytes,
          converts_unwritten ? step_.spoiled(poison, byte_mask(bytes), lane_) : poison.on(byte_mask(bytes)));
    }
  }

  template <class T>
  void reduce() {
    const bool is_signed = mode_.formatted ? surface_->format.encoding == texture::Encoding::Signed
                                           : ptx::is_signed(step_.info.type);
    static std::mutex reductions;  // the host's atomics would need an alignment that rows lack
    const std::lock_guard lock(reductions);
    Poison worst = access_.poison_at(*region_, address_, sizeof(T));
    worst.merge(datum_poison(0));
    T value = 0;
    std::memcpy(&value, host_, sizeof value);
    value = reduced(mode_.reduction, value, static_cast<T>(datum(0)), is_signed);
    std::memcpy(host_, &value, sizeof value);
    publish(0, sizeof(T), step_.spoiled(worst, byte_mask(sizeof(T)), lane_));
  }

  Step& step_;
  unsigned lane_;
  const SurfaceMode& mode_;
  bool layered_;
  ImageAccess access_;
  const Descriptor* surface_;
  uint64_t address_ = 0;
  const Region* region_ = nullptr;
  std::byte* host_ = nullptr;
};

Semantics select_surface(Selection& selection) {
  const ptx::Instruction& instruction = selection.instruction;
  const std::optional<texture::Geometry> geometry = take_geometry(selection);
  const int boundary = selection.take_one_of({"trap", "clamp", "zero"});
  const unsigned datum_bytes = ptx::bits_of(instruction.type()) / 8;
  if (!geometry || boundary < 0 || datum_bytes * instruction.vector > 16) return {};
  selection.take_one_of({"ca", "cg", "cs", "cv", "wb", "wt"});

  const bool formatted = selection.take_one_of({"b", "p"}) == 1;
  if (formatted && selection.info.dataflow() == Dataflow::Store && datum_bytes != 4) return {};
  const int reduction = std::max(selection.take_one_of({"add", "min", "max", "and", "or"}), 0);
  const size_t stored = selection.info.dataflow() == Dataflow::Load ? 0 : instruction.vector;
  const SurfaceMode mode{*geometry,
                         static_cast<Boundary>(boundary),
                         static_cast<Reduction>(reduction),
                         formatted,
                         static_cast<uint8_t>(selection.sources() - stored),
                         static_cast<uint8_t>(datum_bytes),
                         instruction.vector,
                         0};
  return plain(always_trip, std::bit_cast<uint64_t>(mode));
}

// The mode is the axis. The other queries work only on references, which CUDA 12 dropped.
Semantics select_query(Selection& selection) {
  selection.take("level");
  const int axis = selection.take_one_of({"width", "height", "depth"});
  return axis < 0 ? Semantics{} : plain(always_trip, axis);
}

constexpr Row kRows[] = {{Opcode::Suld, select_surface},
                         {Opcode::Sust, select_surface},
                         {Opcode::Sured, select_surface},
                         {Opcode::Suq, select_query},
                         {Opcode::Txq, select_query}};

}  // namespace

Family surface_family() { return kRows; }

const Op* reach_surface_carefully(Step& step) {
  const auto mode = std::bit_cast<SurfaceMode>(step.op.mode);
  for (const unsigned lane : step.lanes) {
    LaneSurface access(step, lane, mode);
    if (access.surface() != nullptr && access.packs() &&
        access.surface()->format.packing != texture::Packing::Plain)
      return step.warp.stop(&step.op, Fault::Unsupported, "sust.p is not supported on a packed format");
    access.run();
    if (step.warp.cta().faulted()) return nullptr;
  }
  return &step.op + 1;
}

const Op* query_carefully(Step& step) {
  const bool of_texture = step.info.is(Opcode::Txq);
  const auto axis = static_cast<unsigned>(step.op.mode);
  for (const unsigned lane : step.lanes) {
    ImageAccess access(step, lane, LaneMask::below(step.sources.size()).bits);
    const Descriptor* image = access.open(of_texture ? ImageTag::Texture : ImageTag::Surface);
    const uint32_t level = step.sources.size() > 1 ? step.sources[1][lane] : 0;
    access.give(0, image == nullptr ? 0
                   : of_texture     ? texture::texture_size(*image, axis, level)
                                    : texture::surface_size(*image, axis));
    if (step.warp.cta().faulted()) return nullptr;
  }
  return &step.op + 1;
}

}  // namespace ptxemu::isa
