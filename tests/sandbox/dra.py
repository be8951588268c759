"""Stands in for NVIDIA's DRA driver, and writes the objects with which a pod asks for its GPUs."""
from .api import NODE, Client, Json, Kind

DEVICE_CLASS = Kind("resource.k8s.io/v1", "DeviceClass", "deviceclasses")
RESOURCE_CLAIM = Kind("resource.k8s.io/v1", "ResourceClaim", "resourceclaims")
RESOURCE_CLAIM_TEMPLATE = Kind("resource.k8s.io/v1", "ResourceClaimTemplate", "resourceclaimtemplates")
RESOURCE_SLICE = Kind("resource.k8s.io/v1", "ResourceSlice", "resourceslices")
DRA_KINDS = (DEVICE_CLASS, RESOURCE_CLAIM, RESOURCE_CLAIM_TEMPLATE, RESOURCE_SLICE)

GPU_DRIVER = "gpu.nvidia.com"


def selectors(*expressions: str) -> list[Json]:
    return [{"cel": {"expression": expression}} for expression in expressions]


def gpu_claim(*expressions: str) -> Json:
    """The spec of a ResourceClaim for one GPU."""
    return {"devices": {"requests": [
        {"name": "gpu", "exactly": {"deviceClassName": GPU_DRIVER, "selectors": selectors(*expressions)}}]}}


def gpu(node: str, index: int, product: str = "NVIDIA A100-SXM4-80GB", memory: str = "80Gi",
        capability: str = "8.0.0") -> Json:
    return {"name": f"gpu-{index}", "capacity": {"memory": {"value": memory}}, "attributes": {
        "type": {"string": "gpu"}, "uuid": {"string": f"GPU-{node}-{index}"}, "brand": {"string": "Nvidia"},
        "productName": {"string": product}, "cudaComputeCapability": {"version": capability},
        "driverVersion": {"version": "570.86.15"},
        "resource.kubernetes.io/pcieRoot": {"string": f"pci0000:0{index // 2}"}}}


class GpuDriver:
    """Its plugin comes up on a node when the test says so, as the real one does some time after the node is Ready."""

    def __init__(self, api: Client) -> None:
        self._api = api
        for name, device_type in ((GPU_DRIVER, "gpu"), ("mig.nvidia.com", "mig")):
            api.create(DEVICE_CLASS, "", name, spec={"selectors": selectors(
                f"device.driver == '{GPU_DRIVER}' && device.attributes['{GPU_DRIVER}'].type == '{device_type}'")})

    def start_on(self, node: str, gpus: int) -> None:
        """The pool has the node's name, and the Node owns the slice, so that the garbage collector removes it."""
        owner = {**NODE.reference(node), "uid": self._api.get(NODE.path(name=node))["metadata"]["uid"],
                 "controller": True}
        self._api.create(RESOURCE_SLICE, "", f"{node}-{GPU_DRIVER}", {"ownerReferences": [owner]}, spec={
            "driver": GPU_DRIVER, "nodeName": node, "pool": {"name": node, "generation": 1, "resourceSliceCount": 1},
            "devices": [gpu(node, index) for index in range(gpus)]})

    def close(self) -> None:
        for kind in (RESOURCE_SLICE, DEVICE_CLASS):
            self._api.delete(kind.path())
