"""The scene of load-aware scheduling."""
from ..api import POD
from ..extended_scheduler import SCHEDULER_NAME, start_extended_scheduler
from ..metrics import Load
from ..namespace import Namespace, pod_spec
from ..waiting import wait_for
from .stage import Stage

SAMPLED_NODES = 'bellows_cache_objects{resource="nodes.metrics.k8s.io"}'


def hot_nodes(stage: Stage) -> None:
    reports = Namespace(stage.sandbox, "reports")
    usage = stage.sandbox.metrics.nodes
    stage.say("By requests, the three nodes are almost empty. In truth each uses 88 of its 96 CPUs. A kube-scheduler "
              "that has Bellows as its extender is given the pod `monthly`.")
    usage.update({f"node-{index}": Load(millicores=88_000) for index in range(3)})
    wait_for("Bellows to see the load", lambda: stage.bellows.metric(SAMPLED_NODES) == len(usage))
    scheduler = start_extended_scheduler(stage.sandbox.plane, stage.bellows)
    reports.create(POD, "monthly", **pod_spec("2", schedulerName=SCHEDULER_NAME))
    stage.play_until("the node autoscaler to find no remedy", lambda each: each["reason"] == "NotTriggerScaleUp")
    # The scheduler tries a second time by itself, and then leaves the pod for five minutes.
    stage.play_while("two refusals", lambda: stage.bellows.metric("bellows_load_aware_refused_pods_total") < 2)

    stage.say("`node-1` cools down. The scheduler does not watch load, and would not look again for five minutes.")
    usage["node-1"] = Load(millicores=20_000)
    stage.play_while("the pod to be placed", lambda: "nodeName" not in reports.get(POD, "monthly")["spec"])
    stage.say(f"`monthly` runs on `{reports.get(POD, 'monthly')['spec']['nodeName']}`.")
    scheduler.stop()
