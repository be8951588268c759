"""The demo's scenes, in the order in which they play."""
from collections.abc import Callable

from ..api import POD_AUTOSCALER, REPLICA_POOL, STATEFUL_SET, VIRTUAL_REPLICA_SET, Json
from ..cluster_api import Group
from ..machines import Machines
from ..metrics import Load
from ..namespace import Namespace, cpu_metric, pod_spec
from .stage import Stage

# Bellows' timers are cut from minutes to seconds.
VALUES: Json = {"controllers": ["hpa", "replicas", "nodes"],
                "extraArgs": ["--horizontal-pod-autoscaler-sync-period=3s",
                              "--horizontal-pod-autoscaler-downscale-stabilization=12s",
                              "--scan-interval=1s", "--scale-down-unneeded-time=3s", "--scale-down-delay-after-add=10s",
                              "--node-delete-delay-after-taint=1s", "--unremovable-node-recheck-timeout=2s"]}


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


def _placed(name: str, vreplicas: int) -> Callable[[Json], bool]:
    return lambda decision: (decision["name"], decision["desired"]) == (name, vreplicas)


def virtual_replicas(stage: Stage) -> None:
    events = Namespace(stage.sandbox, "events")

    def show_placements(*names: str) -> None:
        for name in names:
            shares = ", ".join(f"{count} on {pod}" for pod, count in events.placements(name).items())
            stage.say(f"`{name}` has {shares}.")

    events.deploy("dispatcher", 0, STATEFUL_SET)
    stage.say("The StatefulSet `dispatcher` has no pods. A ReplicaPool lets each carry 10 virtual replicas, and the "
              "set `orders` asks for 35.")
    events.create(REPLICA_POOL, "dispatchers", statefulSetName="dispatcher", podCapacity=10, scaleDownGraceSeconds=10)
    events.create(VIRTUAL_REPLICA_SET, "orders", pool="dispatchers", replicas=35)
    stage.play_until("`orders` to be placed", _placed("orders", 35))

    stage.say("A second set, `audit`, asks for 4. They fit in the room that is left.")
    events.create(VIRTUAL_REPLICA_SET, "audit", pool="dispatchers", replicas=4)
    stage.play_until("`audit` to be placed", _placed("audit", 4))
    show_placements("orders", "audit")

    stage.say("`orders` falls to 5. One pod would do, but `audit` is on the last: it must move before that pod goes.")
    events.edit(VIRTUAL_REPLICA_SET, "orders", replicas=5)
    stage.play_until("the pool to shrink", lambda decision: decision["kind"] == REPLICA_POOL.name
                     and decision["applied"] and decision["desired"] == 1)
    show_placements("orders", "audit")


def nodes_come_and_go(stage: Stage) -> None:
    studio = Namespace(stage.sandbox, "studio")
    group = Group("workers", cpu="2500m", size=1, min=1, labels={"pool": "workers"}, boot_seconds=3)
    machines = Machines(stage.sandbox.api, stage.sandbox.kubelets, studio.name, [group])
    stage.props.callback(machines.close)
    studio.deploy("render", 2, pod=pod_spec(nodeSelector=group.labels))
    stage.say("The Deployment `render` runs only on the MachineDeployment `workers`, whose one node holds 5 of its "
              "pods. A spike calls for 12.")
    studio.set_load("render", Load(millicores=3000))
    studio.autoscale(POD_AUTOSCALER, "render", cpu_metric(50), behavior={
        "scaleUp": {"policies": [{"type": "Pods", "value": 10, "periodSeconds": 15}]},
        "scaleDown": {"stabilizationWindowSeconds": 3}})
    stage.play_while("12 running pods", lambda: studio.ready_replicas("render") < 12)

    stage.say(f"All 12 pods run, on {len(machines.names())} nodes. Then the spike is over.")
    studio.set_load("render", Load(millicores=480))
    stage.play_while("the new nodes to go", lambda: len(machines.names()) > 1 or studio.ready_replicas("render") != 2)
    stage.say("`workers` is back to one node, and both pods run on it.")


SCENES: list[Callable[[Stage], None]] = [load_spike, virtual_replicas, nodes_come_and_go]
