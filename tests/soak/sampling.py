"""One look at a running Bellows."""
from sandbox.footprint import footprint
from sandbox.replica import Replica

from .verdict import Sample

# Each is the sum of the series that contain all of these texts.
WORK = {
    "scales": ("bellows_decisions_total{", 'controller="hpa"', 'applied="true"'),
    "placements and pool sizes": ("bellows_decisions_total{", 'controller="replicas"', 'applied="true"'),
    "nodes bought": ("cluster_autoscaler_scaled_up_nodes_total",),
    "nodes removed": ("cluster_autoscaler_scaled_down_nodes_total",),
    "pods refused": ("bellows_load_aware_refused_pods_total",),
    "policy consultations": ("workqueue_adds_total{", "prometheus"),
}


def take_sample(bellows: Replica, seconds: float) -> Sample:
    used = footprint(bellows.process.pid)
    actors = bellows.admin.get("/actors")["actors"]
    series = dict(line.rsplit(" ", 1) for line in bellows.probes.text("/metrics").splitlines()
                  if not line.startswith("#"))
    return Sample(
        seconds=seconds,
        levels={"anonymous MiB": used.anonymous_mib, "descriptors": used.descriptors, "threads": used.threads,
                "metric series": len(series)},
        mailboxes={actor["name"]: actor["mailbox"]["highWater"] for actor in actors},
        restarts={actor["name"]: actor["restarts"] for actor in actors},
        work={work: sum(float(value) for name, value in series.items() if all(text in name for text in texts))
              for work, texts in WORK.items()})
