// The local memory and parameters of a routine, and of the calls that a tracelet inlines.
//
// A store to a known place is held back until the tracelet ends, like a write to a register, and later loads
// take its term. So a pointer keeps its shape on its way through the stack. The frame of an inlined call
// exists only here.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "emulator/ir/program.h"
#include "emulator/jit/translate/terms.h"

namespace ptxemu::jit {

// Offsets count from the start of the routine's frame.
class FrameMemory {
 public:
  // `context` points to the Context.
  FrameMemory(const Routine& routine, bool has_shadows, bool single, IrBuilder& ir, Algebra& math,
              Bailouts& bailouts, const Ref& context);

  // ---- Inlined calls ----

  void open(const Routine& callee);
  void close();
  size_t depth() const { return frames_.size() - 1; }
  uint64_t innermost_start() const { return frames_.back().start; }
  // From the caller's parameters to the innermost frame's, and back. The second fails if some are unwritten.
  void pass_arguments(const Signature& call);
  bool pass_results(const Signature& call);

  // ---- Accesses. Each fails, having done nothing, unless it can be made here. ----

  // Where an op goes, if that is known, and inside one object.
  std::optional<uint64_t> offset_of(const OpInfo& info, const Shape& address) const;
  // It takes one value, and the term is as wide as its cell. A narrow one is zero-extended.
  std::optional<Term> load(uint64_t offset, unsigned bytes, const Ref& lanes);
  void store(uint64_t offset, unsigned bytes, const Term& term);

  // An index that lanes agree on, into the routine's only variable. These go to memory at once.
  struct Row {
    Ref index;  // safe to read, though wrong unless `inside`
    Ref inside;
  };
  std::optional<Row> row_of(const OpInfo& info, const Term& address);
  Ref load(const Row& row, unsigned at, unsigned bytes, const Ref& lanes);
  void store(const Row& row, unsigned at, const Ref& value, const Ref& lanes);

  // ---- The end of a tracelet ----

  void trust();  // all that is held back
  void commit(const Ref& lanes);
  void forget_origins();  // see Term::computed_by

  struct Word {
    Term term;  // of two words, if it has 64 bits
    bool is_high = false;
    uint8_t written = 0;  // a bit for each byte
  };
  std::map<uint64_t, Word> held;  // by offset

 private:
  struct OpenFrame {
    const Routine* routine;
    uint64_t start;
  };
  // Of the routine's own frame.
  struct Place {
    size_t object = 0;  // as in Frame::locals
    Ref row;
  };

  bool copy(uint64_t from, uint64_t to, uint32_t bytes);
  std::optional<Place> place_of(uint64_t offset) const;
  Term term_of(const Word& word);
  std::optional<Term> read_word(uint64_t offset, uint8_t bytes, const Ref& lanes);
  Ref address_of(const Place& place, size_t field, int64_t row_bytes);
  Ref read_row(const Place& place, uint8_t bytes, const Ref& lanes);
  void write_row(const Place& place, uint8_t bytes, const Ref& words, const Ref& lanes);
  Ref shadow_bits(const Ref& lanes, uint8_t bytes, unsigned half);

  std::vector<OpenFrame> frames_;
  bool has_shadows_;
  uint16_t lanes_;  // of a row's values; none in a CTA of one thread
  IrBuilder& ir_;
  Algebra& math_;
  Bailouts& bailouts_;
  Ref context_;
};

}  // namespace ptxemu::jit
