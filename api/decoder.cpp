#include "api/decoder.hpp"

#include <algorithm>
#include <stdexcept>

#include "api/autoscaler.hpp"
#include "api/config_map.hpp"
#include "api/node.hpp"
#include "api/pod.hpp"
#include "api/replica_pool.hpp"
#include "api/virtual_replica_set.hpp"
#include "api/workload.hpp"

namespace bellows {

struct Decoder::State {
  Interner<Labels> labels;
  Interner<PodSpec> pod_specs;

  template <class T, class DecodeBody>
  ObjectPtr decode(Kind kind, Json json, DecodeBody decode_body) {
    const Json metadata = json.required("metadata");
    auto object = std::make_shared<T>();
    object->kind = kind;
    object->name = metadata.required("name").text();
    object->ns = metadata["namespace"].text();
    object->uid = metadata["uid"].text();
    object->resource_version = metadata["resourceVersion"].text();
    try {
      object->terminating = static_cast<bool>(metadata["deletionTimestamp"]);
      object->labels = labels.share(decode_labels(metadata["labels"]));
      object->generation = metadata["generation"].int64().value_or(0);
      object->created = metadata["creationTimestamp"].time().value_or(WallTime{});
      decode_body(json, *object);
    } catch (const DecodeError& error) {
      // The field's path from the object, not from the list or event that carried it.
      const std::size_t prefix = json.path().empty() ? 0 : json.path().size() + 1;
      object->defect =
          std::string(DecodeError(error.path().substr(std::min(prefix, error.path().size())), error.cause()).what());
    }
    return object;
  }
};

Decoder::Decoder() : state_(std::make_unique<State>()) {}
Decoder::Decoder(Decoder&&) noexcept = default;
Decoder& Decoder::operator=(Decoder&&) noexcept = default;
Decoder::~Decoder() = default;

ObjectPtr Decoder::decode(Kind kind, Json json) {
  switch (kind) {
    case Kind::Pod:
      return state_->decode<Pod>(
          kind, json, [this](Json body, Pod& pod) { decode_pod(body, pod, state_->pod_specs, state_->labels); });
    case Kind::Node:
      return state_->decode<Node>(kind, json, decode_node);
    case Kind::ConfigMap:
      return state_->decode<ConfigMap>(kind, json, decode_config_map);
    case Kind::ReplicaPool:
      return state_->decode<ReplicaPool>(kind, json, decode_replica_pool);
    case Kind::VirtualReplicaSet:
      return state_->decode<VirtualReplicaSet>(kind, json, decode_virtual_replica_set);
    case Kind::Deployment:
    case Kind::StatefulSet:
      return state_->decode<Workload>(kind, json, decode_workload);
    case Kind::HorizontalPodAutoscaler:
    case Kind::PodAutoscaler:
      return state_->decode<Autoscaler>(kind, json, decode_autoscaler);
  }
  throw std::logic_error("a kind without a decoder");
}

}  // namespace bellows
