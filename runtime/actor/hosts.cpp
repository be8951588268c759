#include "runtime/actor/caf_host.hpp"
#include "runtime/kube/api.hpp"

namespace bellows {

BELLOWS_HOST(ApiClient);

}  // namespace bellows
