from sandbox.proxy import request
from sandbox.waiting import wait_for

from ..support import scalable_kind

GADGET = scalable_kind("Gadget")
SCALE_WRITE = request("PUT", "/scale")
LIST = request("GET", "/podautoscalers")
WATCH = request("WATCH", "/podautoscalers")


def kubeconfig(cluster, user):
    return {"apiVersion": "v1", "kind": "Config", "current-context": "proxy",
            "contexts": [{"name": "proxy", "context": {"cluster": "proxy", "user": "bellows"}}],
            "clusters": [{"name": "proxy", "cluster": cluster}], "users": [{"name": "bellows", "user": user}]}


def about_lease(exchange):
    return "/leases" in exchange.path


def is_write(exchange):
    """One that needs the lease."""
    return exchange.method != "GET" and not about_lease(exchange)


def statuses(exchanges):
    """Waits until the API server has answered each."""
    wait_for("the API server's answers", lambda: all(each.status for each in exchanges))
    return [each.status for each in exchanges]


def cache(bellows, resource="podautoscalers.bellows.dev"):
    [found] = [each for each in bellows.admin.get("/caches")["caches"] if each["resource"] == resource]
    return found


def wait_for_cache(bellows, state, resource="podautoscalers.bellows.dev"):
    wait_for(f"the cache of {resource} to be {state}", lambda: cache(bellows, resource)["state"] == state)


def wait_for_log(bellows, *words):
    return wait_for(f"a log line with {words}",
                    lambda: [line for line in bellows.process.log() if all(word in line for word in words)])
