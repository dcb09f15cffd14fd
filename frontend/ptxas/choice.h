// Which product each sum absorbs, where a sum could take either of two, or a product has several uses.
#pragma once

#include <span>
#include <vector>

#include "frontend/ptxas/products.h"

namespace ptxemu::fuse {

struct Fusion {
  const Product* product = nullptr;
  Term term;
};

// At most one for each sum.
std::vector<Fusion> choose_fusions(std::span<const Product> products);

}  // namespace ptxemu::fuse
