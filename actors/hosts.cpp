#include "actors/controller.hpp"
#include "actors/policies/desk.hpp"
#include "actors/replicas/protocol.hpp"
#include "runtime/actor/caf_host.hpp"

namespace bellows {

BELLOWS_HOST(Elector);
BELLOWS_HOST(ControllerActor);
BELLOWS_HOST(PolicyActor);
BELLOWS_HOST(replicas::PlacementScheduler);
BELLOWS_HOST(replicas::PoolAutoscaler);

}  // namespace bellows
