#pragma once

#include "api/autoscaling/autoscaler_spec.hpp"
#include "api/core/pod.hpp"

namespace bellows {

struct DeviceClaim;

// Decodes JSON into the cached types. Equal labels, pod specs and metric sources are stored once for all the objects
// that one Decoder has made. Use it from one thread.
//
// The decode_*() function beside each type fills in what that type adds to Object, and throws DecodeError.
class Decoder {
 public:
  // A field that cannot be used becomes the object's `defect`. Throws DecodeError only if the object has no name.
  [[nodiscard]] ObjectPtr decode(Kind kind, Json json);

 private:
  template <class T, class DecodeBody>
  [[nodiscard]] ObjectPtr decode_as(Kind kind, Json json, DecodeBody decode_body);

  PodParts parts_;
  Interner<MetricSource> metric_sources_;
  Interner<DeviceClaim> device_claims_;
};

}  // namespace bellows
