// PTX ISA, "Texture Instructions": tex and tld4. What a fetch computes is in emulator/texture.
#include <fmt/core.h>

#include <bit>

#include "emulator/isa/image_access.h"
#include "emulator/isa/images.h"
#include "emulator/isa/lanewise.h"
#include "emulator/machine/poison/float_poison.h"
#include "emulator/texture/direct.h"
#include "emulator/texture/sampler.h"
#include "numerics/convert.h"

namespace ptxemu::isa {
namespace {

using texture::Descriptor;
using texture::Detail;
using texture::Footprint;
using texture::Tap;
using texture::Texel;

// An op's mode. The numbers are those of sources, or 0 for an operand that is absent.
struct FetchMode {
  texture::FetchForm form;
  uint8_t detail = 0;  // the level, or the first gradient
  uint8_t second_gradient = 0;
  uint8_t offsets = 0;
};

// Calls `visit` with each source that steers the fetch, less the handle, and its place in `fetch`.
template <class Visit>
void each_operand(const FetchMode& mode, texture::Fetch& fetch, Visit visit) {
  const bool layered = texture::is_layered(mode.form.geometry);
  if (layered) visit(1, fetch.layer);
  if (mode.form.detail == Detail::Level) visit(mode.detail, fetch.level);
  for (unsigned axis = 0; axis < texture::coordinates_of(mode.form.geometry); ++axis) {
    visit((layered ? 2 : 1) + axis, fetch.at[axis]);
    if (mode.offsets != 0) visit(mode.offsets + axis, fetch.offsets[axis]);
    if (mode.form.detail != Detail::Gradient) continue;
    visit(mode.detail + axis, fetch.gradients[0][axis]);
    visit(mode.second_gradient + axis, fetch.gradients[1][axis]);
  }
}

texture::Fetch operands_of(const FetchMode& mode, const auto& read_source) {
  texture::Fetch fetch;
  each_operand(mode, fetch, [&](unsigned source, uint32_t& place) { place = read_source(source); });
  return fetch;
}

uint32_t to_half(uint32_t bits) { return numerics::convert(numerics::kF16, numerics::kF32, bits); }

// The result's type converts nothing, except to halves. No texture is sparse, so every texel is resident.
uint32_t result_of(const Texel& texel, const Value& result, size_t index) {
  switch (result.type) {
    case ptx::Type::Pred: return 1;
    case ptx::Type::F16: return to_half(texel[index]);
    case ptx::Type::F16x2: return to_half(texel[2 * index]) | to_half(texel[2 * index + 1]) << 16;
    default: return texel[index];
  }
}

bool is_anisotropic(const Descriptor& texture, const FetchMode& mode) {
  return texture.sampling.anisotropic && mode.form.detail == Detail::Gradient &&
         texture.shape != texture::Shape::Volume;
}

// ---- The common case: every texel is there and clean, and nobody asks which were read. ----

// A texture whose texels lie in one allocation.
struct Bound {
  const Descriptor* texture = nullptr;
  const std::byte* texels = nullptr;
  uint64_t bytes = 0;              // that the allocation has from there on
  const Shadow* shadow = nullptr;  // null if all is clean
  uint64_t shadow_offset = 0;

  bool offers(uint64_t offset, uint32_t size) const {
    return offset < bytes && size <= bytes - offset &&
           (shadow == nullptr || shadow->clean(shadow_offset + offset, size));
  }
};

[[gnu::noinline]] Bound bind(Warp& warp, const Op& op, uint64_t handle, const FetchMode& mode) {
  const Descriptor* texture = descriptor_at(warp, handle, ImageTag::Texture);
  if (texture == nullptr || !texture::answers(*texture, mode.form) || is_anisotropic(*texture, mode))
    return {};
  const Region* region = warp.cta().memory().resolve({texture->texels, 1, ptx::Space::Global}, warp.frame());
  if (region == nullptr || (warp.log().is_on() && !warp.cta().surveyor().ignores_reads(op, *region)))
    return {};
  const uint64_t offset = region->offset_of(texture->texels, 0);
  const uint64_t bytes = region->object.start + region->object.bytes - texture->texels;
  const Shadow* shadow = region->storage->shadow();
  if (shadow != nullptr && shadow->clean_up_to(offset + bytes)) shadow = nullptr;
  return {texture, region->storage->data() + offset, bytes, shadow, offset};
}

// Fetches that each find one texel.
class DirectFetch {
 public:
  static bool suits(const FetchMode& mode, const Bound& bound) {
    return mode.offsets == 0 && texture::DirectReader::suits(*bound.texture, mode.form);
  }

  DirectFetch(const Warp& warp, const OpInfo& info, const FetchMode& mode, const Bound& bound)
      : bound_(bound), reader_(*bound.texture, mode.form) {
    reader_.locate(warp.at<Cell>(info.sources[1].slot),
                   warp.at<Cell>(info.sources[texture::coordinates_of(mode.form.geometry)].slot), offsets_);
  }

  // The commonest of all: each active lane finds a word that needs no conversion.
  template <VectorIsa kIsa>
  bool copy_words(const Warp& warp, const Op* op) const {
    const auto& results = op->info->results;
    if (bound_.shadow != nullptr || bound_.bytes < sizeof(uint32_t) || !reader_.only_copies() ||
        results.size() != 4 || ptx::bits_of(results[0].type) != 32) [[unlikely]]
      return false;
    const uint64_t last = bound_.bytes - sizeof(uint32_t);
    if (lanes_where<kIsa, uint64_t>([&](unsigned lane) { return offsets_[lane] > last; }) & warp.active())
        [[unlikely]]
      return false;
    Cell words;
    for (unsigned lane = 0; lane < kWarpSize; ++lane)
      std::memcpy(&words[lane], bound_.texels + std::min(offsets_[lane], last), sizeof(uint32_t));
    if (reader_.filters() && lanes_where<kIsa, uint32_t>([&](unsigned lane) {
                               return texture::DirectReader::is_changed_by_filter(words[lane]);
                             }) & warp.active()) [[unlikely]]
      return false;
    commit(warp, op, words);
    for (unsigned i = 1; i < 4; ++i) commit_scalar(warp, op, 0U, i);
    return true;
  }

  // Returns the lanes that it has served.
  LaneMask read(LaneMask lanes, Lanes<Texel>& texels) const {
    const uint32_t size = bound_.texture->format.element_bytes();
    LaneMask served;
    for (const unsigned lane : lanes) {
      if (bound_.offers(offsets_[lane], size) && reader_.read(bound_.texels + offsets_[lane], texels[lane]))
        served |= LaneMask::only(lane);
    }
    return served;
  }

 private:
  const Bound& bound_;
  texture::DirectReader reader_;
  Lanes<uint64_t> offsets_;
};

// False if the lane needs care.
bool sample(const Warp& warp, const OpInfo& info, const FetchMode& mode, const Bound& bound, unsigned lane,
            Texel& texel) {
  const auto read_source = [&](unsigned source) { return warp.at<Cell>(info.sources[source].slot)[lane]; };
  Footprint footprint;
  texture::locate(*bound.texture, mode.form, operands_of(mode, read_source), footprint);
  for (const Tap& tap : std::span(footprint.taps.data(), footprint.count)) {
    if (tap.reads_memory() && !bound.offers(tap.offset, bound.texture->format.element_bytes())) return false;
  }
  texel = texture::blend(*bound.texture, mode.form, footprint, bound.texels);
  return footprint.use != Footprint::Use::Filter || !warp.cta().context().policy.non_finite ||
         std::ranges::none_of(texel, [](uint32_t bits) { return numerics::kF32.is_nan(bits); });
}

[[gnu::noinline]] const Op* fetch_any(Warp& warp, const Op* op) {
  const OpInfo& info = *op->info;
  const auto mode = std::bit_cast<FetchMode>(op->mode);
  const auto& handles = warp.at<Lanes<uint64_t>>(info.sources[0].slot);
  Lanes<Texel> texels{};
  for (LaneMask rest = warp.active(); rest;) {
    const uint64_t handle = handles[rest.first()];
    LaneMask lanes =
        lanes_where<VectorIsa::Baseline, uint64_t>([&](unsigned lane) { return handles[lane] == handle; }) &
        rest;
    rest -= lanes;
    const Bound bound = bind(warp, *op, handle, mode);
    if (bound.texture == nullptr) return warp.trip(op);
    if (DirectFetch::suits(mode, bound)) lanes -= DirectFetch(warp, info, mode, bound).read(lanes, texels);
    for (const unsigned lane : lanes) {
      if (!sample(warp, info, mode, bound, lane, texels[lane])) return warp.trip(op);
    }
  }
  for (unsigned i = 0; i < info.results.size(); ++i) {
    const Value& result = info.results[i];
    Cell bits;
    for (unsigned lane = 0; lane < kWarpSize; ++lane) bits[lane] = result_of(texels[lane], result, i);
    result.type == ptx::Type::Pred ? commit(warp, op, LaneMask::all(), i) : commit(warp, op, bits, i);
  }
  return op + 1;
}

// Without the hints, GCC takes what follows so many tests to be cold, and does not vectorise it.
struct WarpFetch {
  template <VectorIsa kIsa>
  static const Op* run(Warp& warp, const Op* op) {
    const OpInfo& info = *op->info;
    const LaunchContext& context = warp.cta().context();
    const bool narrows = ptx::element_of(info.results[0].type) == ptx::Type::F16;
    if (warp.cta().single_stepped() || (context.follows_accesses() && context.survey == nullptr) ||
        (narrows && context.policy.non_finite)) [[unlikely]]
      return warp.trip(op);

    const auto mode = std::bit_cast<FetchMode>(op->mode);
    const auto& handles = warp.at<Lanes<uint64_t>>(info.sources[0].slot);
    const uint64_t handle = handles[warp.active().first()];
    if (lanes_where<kIsa, uint64_t>([&](unsigned lane) { return handles[lane] != handle; }) & warp.active())
        [[unlikely]]
      return fetch_any(warp, op);
    const Bound bound = bind(warp, *op, handle, mode);
    if (bound.texture == nullptr || !DirectFetch::suits(mode, bound)) [[unlikely]]
      return fetch_any(warp, op);
    return DirectFetch(warp, info, mode, bound).copy_words<kIsa>(warp, op) ? op + 1 : fetch_any(warp, op);
  }
};

// ---- With care ----

class LaneFetch {
 public:
  LaneFetch(Step& step, unsigned lane, const FetchMode& mode, uint32_t steering)
      : step_(step),
        lane_(lane),
        mode_(mode),
        access_(step, lane, steering),
        texture_(access_.open(ImageTag::Texture)) {}

  const Descriptor* texture() const { return texture_; }

  void run() {
    const bool succeeded = texture_ != nullptr && find_texels();
    Texel texel{};
    if (succeeded) {
      const std::byte* texels =
          region_ != nullptr ? region_->storage->data() + region_->offset_of(texture_->texels, 0) : nullptr;
      texel = texture::blend(*texture_, mode_.form, footprint_, texels);
    }
    for (size_t i = 0; i < step_.results.size(); ++i) {
      const Value& result = step_.info.results[i];
      const uint32_t bits = result_of(texel, result, i);
      const bool may_be_poisoned = succeeded && step_.policy.any() && result.type != ptx::Type::Pred;
      access_.give(i, bits, may_be_poisoned ? poison_of(texel, result, i) : Poison{});
    }
  }

 private:
  bool find_texels() {
    if (!texture::answers(*texture_, mode_.form)) {
      constexpr std::string_view kCalls[] = {
          "tex1D", "tex1DLayered", "tex2D", "tex2DLayered", "tex3D", "texCubemap", "texCubemapLayered"};
      constexpr std::string_view kFitting[] = {"tex1Dfetch", kCalls[0], kCalls[1], kCalls[2],
                                               kCalls[3],    kCalls[4], kCalls[5], kCalls[6]};
      const bool is_1d_fetch = mode_.form.is_integer && mode_.form.geometry == texture::Geometry::Line;
      access_.report(BadAccess::Kind::OutOfBounds, false,
                     fmt::format("{} cannot read a texture over {}, and gives zeros",
                                 is_1d_fetch ? kFitting[0] : kCalls[static_cast<size_t>(mode_.form.geometry)],
                                 name_of(texture_->shape)),
                     fmt::format("use {}", kFitting[static_cast<size_t>(texture_->shape)]));
      return false;
    }
    texture::locate(*texture_, mode_.form,
                    operands_of(mode_, [&](unsigned source) { return step_.sources[source][lane_]; }),
                    footprint_);
    for (const Tap& tap : std::span(footprint_.taps.data(), footprint_.count)) {
      if (!tap.reads_memory()) continue;
      region_ =
          access_.reach(texture_->texels + tap.offset, texture_->format.element_bytes(), AccessKind::Read);
      if (region_ == nullptr) return false;
    }
    return true;
  }

  Poison poison_of(const Texel& texel, const Value& result, size_t index) {
    if (result.type != ptx::Type::F16x2)
      return poison_of_channel(texel, index, result.type == ptx::Type::F16);
    Poison low = poison_of_channel(texel, 2 * index, true);
    const Poison high = poison_of_channel(texel, 2 * index + 1, true);
    low.merge(high.on(high.bytes << 2));
    return low;
  }

  // The worst poison among the bytes that one of the four results is made of.
  Poison worst_texel(std::span<const Tap> taps, unsigned channel) {
    const texture::Format& format = texture_->format;
    const bool plain = format.packing == texture::Packing::Plain;
    const unsigned first = plain ? channel * format.bits / 8 : 0;
    const unsigned bytes = plain ? format.bits / 8 : format.element_bytes();
    Poison worst;
    for (const Tap& tap : taps) {
      for (unsigned done = 0; tap.reads_memory() && done < bytes; done += 8)
        worst.merge(access_.poison_at(*region_, texture_->texels + tap.offset + first + done,
                                      std::min(bytes - done, 8U)));
    }
    return worst;
  }

  Poison poison_of_channel(const Texel& texel, unsigned index, bool as_half) {
    const texture::Format& format = texture_->format;
    const bool gathers = footprint_.use == Footprint::Use::Gather;
    const unsigned channel = gathers ? mode_.form.gathered_channel : index;
    if (channel >= format.channels) return {};
    const std::span<const Tap> taps(footprint_.taps.data() + (gathers ? 4 * index : 0),
                                    gathers ? 4 : footprint_.count);
    Poison worst = worst_texel(taps, channel);

    const uint8_t all = byte_mask(as_half ? 2 : 4);
    if (worst.taint >= Taint::Unwritten) {
      const bool only_moves =
          footprint_.use != Footprint::Use::Filter && !as_half && (format.is_integer() || format.bits == 32);
      return only_moves ? worst : step_.spoiled(worst, all, lane_);
    }
    if (format.is_integer() || !step_.policy.non_finite) return worst;
    return float_poison_of(texel[index], taps, channel, worst, as_half);
  }

  // A filter makes a NaN of opposite infinities, and a half may be too narrow for the result.
  Poison float_poison_of(uint32_t value, std::span<const Tap> taps, unsigned channel, const Poison& worst,
                         bool as_half) {
    const Datum result = as_half ? Datum{ptx::Type::F16, to_half(value)} : Datum{ptx::Type::F32, value};
    if (!worst && result.is_finite()) return {};
    const texture::Format& format = texture_->format;
    std::vector<PoisonedDatum> sources;
    for (const Tap& tap : taps) {
      if (!tap.counts) continue;
      const Texel codes =
          tap.reads_memory()
              ? texture::unpack(
                    format, region_->storage->data() + region_->offset_of(texture_->texels + tap.offset, 0),
                    tap.place)
              : texture_->sampling.border;
      sources.push_back({{ptx::Type::F32, texture::value_of(format.channel(channel), codes[channel])},
                         worst.on(byte_mask(4))});
      Lanes<uint64_t> bits{};
      bits[lane_] = sources.back().bits;
      step_.add_witness({{}, Width::Word, ptx::Type::F32}, bits);
    }
    Poison poison = float_poison(step_, lane_, result, sources);
    step_.forget_witnesses();
    return poison;
  }

  Step& step_;
  unsigned lane_;
  const FetchMode& mode_;
  ImageAccess access_;
  const Descriptor* texture_;
  const Region* region_ = nullptr;  // null if no texel is read
  Footprint footprint_;
};

// An H100 ignores a depth to compare with, since CUDA cannot make a depth texture.
Semantics select_fetch(Selection& selection) {
  const std::vector<ptx::Operand>& operands = selection.instruction.operands;
  const std::optional<texture::Geometry> geometry = take_geometry(selection);
  const std::vector<ptx::Operand>& address = operands[1].elements;
  if (!geometry || address.size() != 2) return {};  // a sampler of its own is OpenCL's

  FetchMode mode{{*geometry}};
  texture::FetchForm& form = mode.form;
  form.is_integer = selection.type(1) == ptx::Type::S32;
  form.detail = static_cast<Detail>(std::max(selection.take_one_of({"base", "level", "grad"}), 0));
  form.gathers = selection.info.is(Opcode::Tld4);
  if (form.gathers) form.gathered_channel = selection.take_one_of({"r", "g", "b", "a"});
  const bool is_cube = *geometry >= texture::Geometry::Cube;
  if (form.is_integer && (is_cube || form.detail == Detail::Gradient)) return {};

  size_t operand = 2;
  size_t source = 1 + std::max<size_t>(address[1].elements.size(), 1);
  bool is_whole = true;
  const auto next = [&](size_t needed) {
    const size_t count = std::max<size_t>(operands[operand++].elements.size(), 1);
    is_whole &= count >= needed;
    return static_cast<uint8_t>(std::exchange(source, source + count));
  };
  const unsigned axes = texture::coordinates_of(*geometry);
  if (form.detail != Detail::Base) mode.detail = next(form.detail == Detail::Gradient ? axes : 1);
  if (form.detail == Detail::Gradient) mode.second_gradient = next(axes);
  if (operand < operands.size() && selection.info.sources[source].type == ptx::Type::S32)
    mode.offsets = next(axes);
  if (!is_whole || (is_cube && mode.offsets != 0)) return {};
  return vectorised<WarpFetch>(std::bit_cast<uint64_t>(mode));
}

constexpr Row kRows[] = {{Opcode::Tex, select_fetch}, {Opcode::Tld4, select_fetch}};

}  // namespace

Family texture_family() { return kRows; }

const Op* fetch_carefully(Step& step) {
  const auto mode = std::bit_cast<FetchMode>(step.op.mode);
  uint32_t steering = 1;
  texture::Fetch unused;
  each_operand(mode, unused, [&](unsigned source, uint32_t&) { steering |= 1U << source; });

  for (const unsigned lane : step.lanes) {
    LaneFetch fetch(step, lane, mode, steering);
    if (fetch.texture() != nullptr && is_anisotropic(*fetch.texture(), mode))
      return step.warp.stop(&step.op, Fault::Unsupported,
                            "anisotropic filtering is not supported: set maxAnisotropy to 1");
    fetch.run();
    if (step.warp.cta().faulted()) return nullptr;
  }
  return &step.op + 1;
}

}  // namespace ptxemu::isa
