#include "api/relay.h"

#include "emulator/checks/describe.h"
#include "report/places.h"

namespace ptxemu::api {
namespace {

Dimensions dimensions_of(const Dim3& at) { return {at.x, at.y, at.z}; }

class EventStep final : public Step {
 public:
  EventStep(const InstructionEvent& event, const std::shared_ptr<const Launch>& launch,
            std::span<const Operand> operands)
      : event_(event), launch_(launch), operands_(operands) {}

  std::string_view opcode() const override { return event_.op.info->name(); }
  std::string text() const override { return place().ptx->instruction; }
  Location location() const override { return location_of(place()); }
  Dimensions block() const override { return dimensions_of(launch_->config.grid.at(event_.cta)); }
  Dimensions thread(unsigned lane) const override {
    return dimensions_of(launch_->config.block.at(uint64_t{event_.warp} * kWarpSize + lane));
  }
  uint32_t lanes() const override { return event_.executed.bits; }
  std::span<const Operand> sources() const override { return operands_.first(event_.sources.size()); }
  std::span<const Operand> results() const override { return operands_.subspan(event_.sources.size()); }

 private:
  Place place() const { return place_of(Site{launch_, &event_.op}); }

  const InstructionEvent& event_;
  const std::shared_ptr<const Launch>& launch_;
  std::span<const Operand> operands_;
};

}  // namespace

Location location_of(const Place& place) {
  if (has_source_line(place)) return {own_frame(place)->file, own_frame(place)->line};
  return place.ptx ? Location{place.ptx->module, place.ptx->line} : Location{};
}

void Relay::on_instruction(const InstructionEvent& event) {
  const OpInfo& info = *event.op.info;
  if (info.glue || info.instruction == nullptr) return;
  operands_.clear();
  for (size_t i = 0; i < event.sources.size(); ++i)
    operands_.push_back({ptx::name_of(info.sources[i].type),
                         std::span<const uint64_t, 32>(event.sources[i].data(), kWarpSize)});
  for (size_t i = 0; i < event.results.size(); ++i)
    operands_.push_back({ptx::name_of(info.results[i].type),
                         std::span<const uint64_t, 32>(event.results[i].data(), kWarpSize)});
  const EventStep step(event, launch_, operands_);
  for (api::Listener* listener : listeners_) listener->on_step(step);
}

}  // namespace ptxemu::api
