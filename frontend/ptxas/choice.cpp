#include "frontend/ptxas/choice.h"

#include <array>
#include <map>
#include <unordered_set>

namespace ptxemu::fuse {
namespace {

// What the two operands of a sum offer it.
using Offers = std::array<Fusion, 2>;

class Chooser {
 public:
  explicit Chooser(std::span<const Product> products) {
    for (const Product& product : products) {
      for (const Term& term : product.terms)
        sums_[term.use.instruction][term.use.operand - 1] = {&product, term};
      if (!product.other_uses.empty()) exclude(&product);
    }
    for (const auto& [sum, offers] : sums_) {
      if (offers[0].product == offers[1].product) exclude(offers[0].product);
    }
  }

  std::vector<Fusion> choose() && {
    fuse_lone_products();
    fuse_shared_products();
    return std::move(fusions_);
  }

 private:
  // A product that has to be computed anyway is not worth fusing.
  void exclude(const Product* product) {
    if (product != nullptr && !product->is_shielded) excluded_.insert(product);
  }

  bool is_candidate(const Fusion& offer) const {
    return offer.product != nullptr && !excluded_.contains(offer.product);
  }

  bool is_lone(const Fusion& offer) const {
    return is_candidate(offer) && (offer.product->is_shielded || offer.product->terms.size() == 1);
  }

  void accept(const Offers& offers, size_t winner) {
    fusions_.push_back(offers[winner]);
    exclude(offers[1 - winner].product);
  }

  void fuse_lone_products() {
    for (auto sum = sums_.begin(); sum != sums_.end();) {
      const Offers& offers = sum->second;
      if (is_lone(offers[0]) || is_lone(offers[1])) {
        accept(offers, is_lone(offers[0]) ? 0 : 1);
        sum = sums_.erase(sum);
      } else {
        ++sum;
      }
    }
  }

  // Sums that took a product before it lost elsewhere stay fused.
  void fuse_shared_products() {
    for (const auto& [sum, offers] : sums_) {
      const auto& [first, second] = offers;
      if (is_candidate(first) && is_candidate(second)) {
        accept(offers, second.product->terms.size() < first.product->terms.size() ? 1 : 0);
      } else if (is_candidate(first) || is_candidate(second)) {
        accept(offers, is_candidate(first) ? 0 : 1);
      }
    }
  }

  std::map<uint32_t, Offers> sums_;  // by instruction
  std::unordered_set<const Product*> excluded_;
  std::vector<Fusion> fusions_;
};

}  // namespace

std::vector<Fusion> choose_fusions(std::span<const Product> products) { return Chooser(products).choose(); }

}  // namespace ptxemu::fuse
