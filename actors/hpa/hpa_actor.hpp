#pragma once

#include "actors/controller.hpp"
#include "actors/hpa/options.hpp"

namespace bellows::hpa {

[[nodiscard]] ControllerActor::Factory controller(Surroundings surroundings, Options options);

}  // namespace bellows::hpa
