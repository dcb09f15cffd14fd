// Passes the machine's events on to the library's listeners, in their terms.
#pragma once

#include "api/ptxemu/ptxemu.h"
#include "emulator/checks/finding.h"
#include "emulator/machine/events/listener.h"

namespace ptxemu::api {

Location location_of(const Place& place);

class Relay final : public ListensAs<LaunchListener, InstructionListener> {
 public:
  void add(api::Listener& listener) { listeners_.push_back(&listener); }

  void on_launch(const std::shared_ptr<const Launch>& launch) override { launch_ = launch; }
  Subscription subscribe(const Launch& /*launch*/) override { return {.instructions = !listeners_.empty()}; }
  void on_instruction(const InstructionEvent& event) override;

 private:
  std::vector<api::Listener*> listeners_;
  std::shared_ptr<const Launch> launch_;
  std::vector<Operand> operands_;
};

}  // namespace ptxemu::api
