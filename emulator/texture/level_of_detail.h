#pragma once

#include "emulator/texture/sampler.h"

namespace ptxemu::texture {

// The mipmap level that a fetch with float coordinates reads, biased and clamped, in units of `kLevelUnit`.
int level_of_detail(const Descriptor& texture, const FetchForm& form, const Fetch& fetch);

}  // namespace ptxemu::texture
