"""A second kube-scheduler, which has Bellows as its extender."""
from .api import Json
from .control_plane import ControlPlane
from .processes import Process
from .replica import Replica

SCHEDULER_NAME = "load-aware"


def start_extended_scheduler(plane: ControlPlane, bellows: Replica, **extender: object) -> Process:
    """It places the pods that name SCHEDULER_NAME. `extender` overrides fields of its entry for Bellows."""
    scheme = "https" if "tlsConfig" in extender else "http"
    # Not ignorable, so a pod that is placed has passed the filter.
    entry: Json = {"urlPrefix": f"{scheme}://{bellows.extender.address}", "filterVerb": "filter",
                   "prioritizeVerb": "prioritize", "preemptVerb": "preempt", "weight": 1, "nodeCacheCapable": True}
    return plane.start_scheduler({"profiles": [{"schedulerName": SCHEDULER_NAME}], "percentageOfNodesToScore": 100,
                                  "extenders": [{**entry, **extender}]})
