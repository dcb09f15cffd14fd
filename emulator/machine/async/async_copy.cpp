#include "emulator/machine/async/async_copy.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "emulator/common/float_format.h"
#include "emulator/machine/exec/cta.h"
#include "emulator/machine/hangs/digest.h"
#include "emulator/machine/poison/publication.h"

namespace ptxemu {
namespace {

std::byte* host_of(const Region& region, uint64_t address) {
  return region.storage->data() + region.offset_of(address, 0);
}

bool is_clean(const Region* region, uint64_t address, uint32_t bytes) {
  const Shadow* shadow = region != nullptr ? region->storage->shadow() : nullptr;
  if (shadow == nullptr) return true;
  const uint64_t offset = region->offset_of(address, 0);
  return shadow->clean_up_to(offset + bytes) || shadow->clean(offset, bytes);
}

void notify_copy(const AsyncCopy& copy, AsyncCopyEvent::Stage stage, std::span<const CopyPiece> pieces) {
  const Site& site = copy.site;
  for (InstructionListener* listener : copy.issuer->instruction_listeners())
    listener->on_async_copy({stage, copy.id, *site.op, site.cta, site.warp, copy.rule.reduces, pieces});
}

// Moves one piece's bytes, and their poison.
class Landing {
 public:
  Landing(const AsyncCopy& copy, const CopyPiece& piece)
      : copy_(copy),
        piece_(piece),
        policy_(copy.issuer->context().policy),
        to_(host_of(*piece.target, piece.to)),
        from_(piece.source != nullptr ? host_of(*piece.source, piece.from) : nullptr),
        shadow_(piece.target->storage->shadow()) {
    if (copy.payload) from_ = copy.payload->bytes.data();
  }

  void run() {
    if (from_ == nullptr) return fill();
    const ElementRule& rule = copy_.rule;
    const bool plain =
        !rule.reduces && !copy_.payload && is_clean(piece_.source, piece_.from, rule.bytes_read(piece_));
    if (plain && rule.apply == nullptr) {
      std::memmove(to_, from_, piece_.bytes);
      return mark_clean();
    }
    const unsigned size = ptx::bits_of(rule.type) / 8;
    if (plain) {
      for (uint32_t at = 0; at < piece_.bytes; at += size) rule.apply(to_ + at, from_ + at);
      return mark_clean();
    }
    for (uint32_t at = 0; at < piece_.bytes; at += size) move(at, std::min(size, piece_.bytes - at));
  }

 private:
  uint64_t target_offset(uint32_t at) const { return piece_.target->offset_of(piece_.to + at, 0); }

  static uint64_t bits_at(const std::byte* host, unsigned bytes) {
    uint64_t bits = 0;
    std::memcpy(&bits, host, bytes);
    return bits;
  }

  void mark_clean() const {
    if (shadow_ != nullptr) shadow_->mark_clean(target_offset(0), piece_.bytes);
  }

  void fill() const {
    if (!piece_.astray) {
      for (uint32_t at = 0; at < piece_.bytes; ++at)
        to_[at] = static_cast<std::byte>(copy_.filler >> at % 2 * 8);
      return mark_clean();
    }
    if (!copy_.rule.reduces) fill_bytes({to_, piece_.bytes}, policy_.fill, piece_.to);
    for (uint32_t at = 0; shadow_ != nullptr && at < piece_.bytes; at += 8)
      shadow_->write(target_offset(at), std::min(8U, piece_.bytes - at), kExcused);
  }

  Witness witness(ptx::Type type, uint64_t bits) const {
    Witness witness{{{}, width_of(type), type}};
    witness.bits[piece_.lane] = bits;
    return witness;
  }

  Poison bear(Taint taint, unsigned bytes, std::vector<Witness> operands, const Object& object = {}) const {
    return {std::make_shared<const Birth>(Birth{copy_.whole_site(), std::move(operands), object}), taint,
            byte_mask(bytes), piece_.lane};
  }

  // Bytes that nothing wrote and nothing has read get their birth here, as they would from a load.
  Poison take(const Region& region, uint64_t address, unsigned bytes, Poison& born) const {
    const Shadow* shadow = region.storage->shadow();
    Poison poison = shadow != nullptr ? shadow->read(region.offset_of(address, 0), bytes) : Poison{};
    if (poison.taint != Taint::Unwritten || poison.birth) return poison;
    if (!born) {
      born = bear(Taint::Unwritten, bytes,
                  {witness(ptx::Type::U64, address + std::countr_zero(poison.bytes))}, region.object);
    }
    return born.on(poison.bytes);
  }

  Poison reduced(const PoisonedDatum& old, const PoisonedDatum& operand, uint64_t result,
                 unsigned bytes) const {
    Poison worst = old.poison;
    worst.merge(operand.poison);
    if (worst.taint >= Taint::Unwritten) worst.taint = std::max(worst.taint, Taint::Garbage);
    const Datum made{old.type, result};
    if (worst.taint < Taint::Nan && policy_.non_finite &&
        is_born(made, 0, std::array<Datum, 2>{old, operand})) {
      return bear(made.float_class() == FloatClass::Nan ? Taint::Nan : Taint::Infinity, bytes,
                  {witness(old.type, old.bits), witness(old.type, operand.bits)});
    }
    return worst ? worst.on(byte_mask(bytes)) : Poison{};
  }

  void move(uint32_t at, unsigned bytes) {
    const ElementRule& rule = copy_.rule;
    PoisonedDatum operand{{rule.type, bits_at(from_ + at, bytes)}};
    PoisonedDatum old{{rule.type, bits_at(to_ + at, bytes)}};
    const unsigned read = rule.source_bytes != 0 ? rule.source_bytes : bytes;
    operand.poison = copy_.payload ? copy_.payload->poisons.at(at / bytes)
                                   : take(*piece_.source, piece_.from + at, read, unwritten_source_);
    if (operand.poison && read != bytes) operand.poison = operand.poison.on(byte_mask(bytes));
    if (rule.reduces) old.poison = take(*piece_.target, piece_.to + at, bytes, unwritten_target_);
    if (rule.apply != nullptr) {
      rule.apply(to_ + at, from_ + at);
    } else {
      std::memmove(to_ + at, from_ + at, bytes);
    }
    if (!policy_.any()) return;

    const uint64_t result = bits_at(to_ + at, bytes);
    Poison poison = rule.reduces ? reduced(old, operand, result, bytes) : operand.poison;
    if (poison && piece_.target->object.allocation) {
      const Publication publication = publication_of(result, bytes, poison, copy_.issuer->is_operator());
      if (publication.reported) {
        copy_.issuer->report_store(copy_, piece_, poison, piece_.to + at + std::countr_zero(poison.bytes));
      }
      poison = publication.kept;
    }
    if (shadow_ != nullptr) shadow_->write(target_offset(at), bytes, poison);
  }

  const AsyncCopy& copy_;
  const CopyPiece& piece_;
  const PoisonPolicy& policy_;
  std::byte* to_;
  const std::byte* from_;
  Shadow* shadow_;
  Poison unwritten_source_;
  Poison unwritten_target_;
};

// What nearly every piece of a cp.async is.
bool move_granule(const CopyPiece& piece) {
  constexpr uint32_t kBytes = 16;
  if (piece.bytes != kBytes || piece.source == nullptr || !is_clean(piece.source, piece.from, kBytes))
    return false;
  std::memmove(host_of(*piece.target, piece.to), host_of(*piece.source, piece.from), kBytes);
  if (Shadow* shadow = piece.target->storage->shadow())
    shadow->mark_clean(piece.target->offset_of(piece.to, 0), kBytes);
  return true;
}

void mark_targets_unwritten(std::span<const CopyPiece> pieces) {
  for (auto piece = pieces.begin(); piece != pieces.end();) {
    const Region& target = *piece->target;
    const uint64_t start = piece->to;
    uint64_t end = start;
    for (; piece != pieces.end() && piece->to == end && piece->target == &target; ++piece)
      end += piece->bytes;
    if (Shadow* shadow = target.storage->shadow())
      shadow->mark_unwritten(target.offset_of(start, 0), end - start);
  }
}

}  // namespace

void AsyncCopy::issue() {
  for (const CopyPiece& piece : pieces) {
    lowest_ = std::min(lowest_, piece.to);
    highest_ = std::max(highest_, piece.to + piece.bytes);
  }
  source_digest_ = digest_of_sources();
  if (issuer->context().policy.unwritten && !rule.reduces) mark_targets_unwritten(pieces);
  notify_copy(*this, AsyncCopyEvent::Stage::Issued, pieces);
}

void AsyncCopy::land(std::span<const CopyPiece> due) const {
  // Only cp.async lands in parts, and it reads no shared memory.
  if (source_digest_ != 0 && source_digest_ != digest_of_sources()) {
    const CopyPiece& piece = *std::ranges::find_if(pieces, [](const CopyPiece& each) { return each.source; });
    issuer->report_misuse(
        {{whole_site(), piece.lane},
         Misuse::Kind::EarlyReuse,
         "was written to while this copy could still be reading it",
         "wait before using it again: cp.async.bulk.wait_group.read in the thread that copies, "
         "and then a barrier for the others",
         "the source",
         piece.source->object,
         piece.from});
  }
  const bool only_moves = rule.apply == nullptr && !rule.reduces && !payload;
  for (const CopyPiece& piece : due) {
    if (!only_moves || !move_granule(piece)) Landing(*this, piece).run();
  }
  notify_copy(*this, AsyncCopyEvent::Stage::Landed, due);
}

uint64_t AsyncCopy::digest_of_sources() const {
  Digest digest;
  bool any = false;
  for (const CopyPiece& piece : pieces) {
    if (piece.source == nullptr) continue;
    if (piece.source->object.space != ptx::Space::Shared) break;
    digest.add(std::span(host_of(*piece.source, piece.from), rule.bytes_read(piece)));
    any = true;
  }
  return any ? digest.value() : 0;
}

bool AsyncCopy::will_write(uint64_t address) const {
  return address >= lowest_ && address < highest_ && std::ranges::any_of(pieces, [&](const CopyPiece& piece) {
           return address - piece.to < piece.bytes;
         });
}

Site AsyncCopy::whole_site() const {
  Site whole = site;
  whole.launch = issuer->context().launch;
  return whole;
}

}  // namespace ptxemu
