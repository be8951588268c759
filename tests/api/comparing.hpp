#pragma once

#include <tuple>
#include <vector>

#include <boost/json/value.hpp>

#include "api/core/pod.hpp"

// For the tests and the fuzzer that change one value of an object, and compare ways of decoding it.
namespace bellows::test {

// The value and all inside it.
inline void collect(boost::json::value& value, std::vector<boost::json::value*>& all) {
  all.push_back(&value);
  if (boost::json::object* object = value.if_object()) {
    for (boost::json::key_value_pair& field : *object) {
      collect(field.value(), all);
    }
  } else if (boost::json::array* array = value.if_array()) {
    for (boost::json::value& item : *array) {
      collect(item, all);
    }
  }
}

// Every field that Pod adds to Object.
inline auto compared(const Pod& pod) {
  const PodReadiness ready = pod.ready.value_or(PodReadiness{});
  const PodScheduling scheduled = pod.scheduled.value_or(PodScheduling{});
  return std::tuple(pod.annotations, pod.controller, pod.node_name, pod.spec, pod.pinned_node, pod.claims,
                    pod.generated_claims, pod.nominated_node, pod.phase, pod.has_daemon_set_owner, pod.started,
                    pod.deleted, pod.initialized, ready.status, ready.since, scheduled.status, scheduled.reason,
                    scheduled.since);
}

}  // namespace bellows::test
