#pragma once

#include "actors/controller.hpp"
#include "actors/hpa/options.hpp"
#include "actors/policies/desk.hpp"
#include "runtime/admin/autoscaler_board.hpp"

namespace bellows::hpa {

[[nodiscard]] ControllerActor::Factory controller(Surroundings surroundings, Options options, PolicyDesks policies,
                                                  std::shared_ptr<AutoscalerBoard> board);

}  // namespace bellows::hpa
