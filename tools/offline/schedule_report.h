// `replay --schedules`: its verdicts, as text and as JSON.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

#include "replay/schedules/schedules.h"

namespace ptxemu {

std::string text_of(const ScheduleVerdict& verdict, uint64_t launch, const std::string& kernel);
void to_json(nlohmann::ordered_json& json, const ScheduleVerdict& verdict);

}  // namespace ptxemu
