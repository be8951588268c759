"""The demo's scenes, in the order in which they play."""
from collections.abc import Callable

from ..api import POD_AUTOSCALER, Json
from ..metrics import Load
from ..namespace import Namespace, cpu_metric
from .stage import Stage

# Bellows' timers are cut from minutes to seconds.
VALUES: Json = {"extraArgs": ["--horizontal-pod-autoscaler-sync-period=3s",
                              "--horizontal-pod-autoscaler-downscale-stabilization=12s"]}


def _rests_at(replicas: int) -> Callable[[Json], bool]:
    return lambda decision: bool(decision["current"] == decision["desired"] == replicas)


def load_spike(stage: Stage) -> None:
    shop = Namespace(stage.sandbox, "shop")
    shop.deploy("web", 2)
    shop.set_load("web", Load(millicores=500))
    stage.say("The Deployment `web` has 2 pods that request 500m of CPU each. A PodAutoscaler aims for 50% of that.")
    shop.autoscale(POD_AUTOSCALER, "web", cpu_metric(50))
    stage.play_until("a first decision", _rests_at(2))

    stage.say("The load creeps up by 8%.")
    shop.set_load("web", Load(millicores=540))
    stage.play_until("tolerance to hold the scale", lambda decision: "WithinTolerance" in (
        decision["reason"], *(step["reason"] for step in decision["steps"])))

    stage.say("A spike: six times the usual load.")
    shop.set_load("web", Load(millicores=3000))
    stage.play_until("12 replicas", _rests_at(12))

    stage.say("The spike is over.")
    shop.set_load("web", Load(millicores=480))
    stage.play_until("2 replicas", _rests_at(2))


SCENES: list[Callable[[Stage], None]] = [load_spike]
