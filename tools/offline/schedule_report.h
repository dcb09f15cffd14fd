// `replay --schedules`: its verdicts, as text and as JSON.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

#include "replay/schedules/schedules.h"
#include "tools/offline/chosen_launches.h"

namespace ptxemu {

// A verdict for each chosen launch; none if `schedules` is 0.
Result<std::vector<ScheduleVerdict>> try_schedules(const ChosenLaunches& chosen, const RunOptions& options,
                                                   uint32_t schedules);

std::string text_of(const ScheduleVerdict& verdict, uint64_t launch, const std::string& kernel);
void to_json(nlohmann::ordered_json& json, const ScheduleVerdict& verdict);

}  // namespace ptxemu
