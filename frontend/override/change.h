// Changes to one floating-point instruction, such as a compiler flag or another intrinsic would make.
#pragma once

#include <bitset>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>

#include "frontend/module.h"

namespace ptxemu {

enum class Change : uint8_t { NoFtz, Exact, Unfuse, Pow, Rn, Rz, Rm, Rp };
constexpr size_t kChanges = static_cast<size_t>(Change::Rp) + 1;

std::string_view name_of(Change change);  // "no-ftz"
std::optional<Change> change_named(std::string_view name);

class Changes {
 public:
  void add(Change change) { bits_.set(static_cast<size_t>(change)); }
  bool has(Change change) const { return bits_.test(static_cast<size_t>(change)); }
  bool empty() const { return bits_.none(); }

 private:
  std::bitset<kChanges> bits_;
};

// Whether the change would alter an instruction of the function's body. A sum can be unfused whether or not
// ptxas would fuse it.
bool applies(Change change, const ptx::Module& module, const ptx::Function& function,
             const ptx::Instruction& instruction);

using ChangeChooser =
    std::function<Changes(const ptx::Module&, const ptx::Function&, const ptx::Instruction&)>;

// A copy with those of the chosen changes that apply, or the module itself if none does. Its text stays the
// original's, and changed instructions keep their lines in it.
std::shared_ptr<const ptx::Module> with_changes(std::shared_ptr<const ptx::Module> module,
                                                const ChangeChooser& choose);

}  // namespace ptxemu
