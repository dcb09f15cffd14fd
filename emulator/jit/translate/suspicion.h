// Poison that is born and dies within a tracelet, or comes to it in an unset register, need not be followed
// by the Stepper.
//
// So a tracelet that bails out may have a twin, which computes NaNs and infinities as a device does, and
// keeps masks of the lanes that may be poisoned. They follow float_poison.cpp, and err on the side of poison.
// The twin bails out in turn only if such a lane outlives it, or meets an op that is not known here.
#pragma once

#include "emulator/jit/translate/formulas.h"

namespace ptxemu::jit {

// Its formula hands on its operands' terms as they are.
bool only_moves(const OpInfo& info);
// Its result's suspicion is `suspect`'s to say.
bool computes_with_floats(const OpInfo& info);

// The lanes in which a result is a NaN.
struct NanLanes {
  Ref born;
  Ref handed_on;  // from sources that are not suspect
};

// `job.operands` are the sources, and `flushed` the lanes in which a flush is born, if any.
NanLanes suspect(const TranslationJob& job, std::span<const Suspicion> sources, const Ref& flushed,
                 Term& result);
Ref nan_lanes(const TranslationJob& job, const Term& result);  // empty unless it is a lone float
// What a shuffle, which `job` has just written, makes of the suspicion of its first source.
Suspicion shuffled(TranslationJob& job, Suspicion offered);

}  // namespace ptxemu::jit
