"""Random nodes with the devices of three DRA drivers, claims that have some of them, and pods that want others."""
import itertools
import random

from sandbox.api import NAMESPACE, NODE, POD
from sandbox.dra import (DEVICE_CLASS, GPU_DRIVER, RESOURCE_CLAIM, RESOURCE_CLAIM_TEMPLATE, RESOURCE_SLICE, GpuDriver,
                         gpu, selectors)

DEVICES_NAMESPACE = "devices"
EXAMPLE_DRIVER, NETWORK_DRIVER = "gpu.example.com", "dra.net"
PCIE_ROOT = "resource.kubernetes.io/pcieRoot"
MODELS = [("NVIDIA A100-SXM4-40GB", "40Gi", "8.0.0"), ("NVIDIA H100 80GB HBM3", "81559Mi", "9.0.0"),
          ("Tesla T4", "15Gi", "7.5.0")]

NVIDIA, EXAMPLE, NETWORK = (f"device.attributes['{name}']" for name in (GPU_DRIVER, EXAMPLE_DRIVER, NETWORK_DRIVER))
MEMORY = f"device.capacity['{GPU_DRIVER}'].memory"
FOR_ANY_DEVICE = [
    f"device.driver != '{NETWORK_DRIVER}'", "device.driver.startsWith('gpu.')",
    "'resource.kubernetes.io' in device.attributes", "size(device.capacity) > 0",
    "device.attributes['resource.kubernetes.io'].?pcieRoot.orValue('') == 'pci0000:00'",
    f"has({NVIDIA}.profile) || {EXAMPLE}.?index.orValue(1) == 0", f"'rdma' in {NETWORK} && {NETWORK}.rdma",
    f"{NVIDIA}.type == 'mig' && device.driver == '{GPU_DRIVER}'",
    f"device.attributes[?'{NETWORK_DRIVER}'].rdma.hasValue()",
    "device.attributes.exists(domain, device.attributes[domain].exists(name, name.upperAscii().endsWith('UUID')))"]
FOR_NVIDIA = [
    f"{NVIDIA}.productName.lowerAscii().matches('^.*[ah]100.*$')", f"{NVIDIA}['productName'] in ['Tesla T4', 'L4']",
    f"['H100', 'T4'].exists(model, {NVIDIA}.productName.contains(model))", f"{NVIDIA}.uuid.endsWith('-1')",
    f"{MEMORY}.compareTo(quantity('40Gi')) >= 0", f"{MEMORY}.isGreaterThan(quantity('40Gi'))",
    f"{MEMORY}.isLessThan(quantity('20G'))", f"{MEMORY} == quantity('40960Mi')", f"{NVIDIA}.brand != 7",
    f"{NVIDIA}.cudaComputeCapability.isGreaterThan(semver('8.0.0-rc.1'))",
    f"cel.bind(version, {NVIDIA}.cudaComputeCapability, version.major() * 10 + version.minor() < 80)"]
SELECTORS = {
    GPU_DRIVER: FOR_NVIDIA,
    "mig.nvidia.com": [f"{NVIDIA}.profile == '1g.5gb'", rf"{NVIDIA}.profile.matches(r'^[23]g\.')", *FOR_NVIDIA[:4]],
    EXAMPLE_DRIVER: [f"{EXAMPLE}.index % 2 == 0", f"{EXAMPLE}.index >= 1 ? {EXAMPLE}.model == 'LATEST' : false",
                     f"[0, 1, 2].exists_one(each, each > {EXAMPLE}.index)", f"string({EXAMPLE}.index) + 'x' < '2'",
                     f"{EXAMPLE}.driverVersion.compareTo(semver('1.0.0')) == 0"],
    NETWORK_DRIVER: [f"{NETWORK}.rdma", f"{NETWORK}.numaNode - 1 < 0"],
    "any": FOR_ANY_DEVICE}
# The first fails on a device that lacks the attribute, and Bellows does not support the second.
TROUBLESOME = [f"{NVIDIA}.profile == '1g.5gb'", "device.driver.split('.').size() == 3"]


def create_device_fixtures(api):
    api.create(NAMESPACE, "", DEVICES_NAMESPACE, {"labels": {"resource.kubernetes.io/admin-access": "true"}})
    GpuDriver(api)
    api.create(DEVICE_CLASS, "", "any", spec={})
    for driver in (EXAMPLE_DRIVER, NETWORK_DRIVER):
        api.create(DEVICE_CLASS, "", driver, spec={"selectors": selectors(f"device.driver == '{driver}'")})


def node_selector(requirements, key, value):
    return {"nodeSelectorTerms": [{requirements: [{"key": key, "operator": "In", "values": [value]}]}]}


class RandomDevices:
    def __init__(self, api, prefix, seed, incomplete_pools):
        """With an incomplete pool anywhere, the scheduler fails for every pod that requests all devices."""
        self._incomplete_pools = incomplete_pools
        self._api, self._random = api, random.Random(seed)
        self._names = (f"{prefix}-{number}" for number in itertools.count())
        self._allocated = []
        self.claims_of = {}  # By pod: the spec of each of its claims, or None for one that is allocated.
        for index in range(5):
            self._add_node(next(self._names), f"rack-{index % 2}")
        rack = node_selector("matchExpressions", "rack", "rack-0")
        self._add_pool(NETWORK_DRIVER, "rack", self._interfaces(2), {"nodeSelector": rack}, rack)
        if self._chance(0.5):
            self._add_pool(NETWORK_DRIVER, "fabric", self._interfaces(1), {"allNodes": True}, None)

    def add_candidate(self, name):
        entries = [{"name": f"claim-{index}", **self._source()} for index in range(self._random.choice([1, 1, 1, 2]))]
        self.claims_of[name] = specs = {entry["name"]: entry.pop("spec", None) for entry in entries}
        templates = {entry["name"]: specs[entry["name"]] for entry in entries if "resourceClaimTemplateName" in entry}
        pod = self._api.create(POD, DEVICES_NAMESPACE, name,
                               spec={"containers": [{"name": "app", "image": "app"}], "resourceClaims": entries})
        # As the resourceclaim controller does.
        owner = {**POD.reference(name), "uid": pod["metadata"]["uid"], "controller": True}
        for entry, spec in templates.items():
            self._api.create(RESOURCE_CLAIM, DEVICES_NAMESPACE, f"{name}-{entry}", {"ownerReferences": [owner]},
                             spec=spec)
        if templates:
            self._api.patch(POD.path(DEVICES_NAMESPACE, name) + "/status", {"status": {"resourceClaimStatuses": [
                {"name": entry, "resourceClaimName": f"{name}-{entry}"} for entry in templates]}})

    def _chance(self, probability):
        return self._random.random() < probability

    def _add_node(self, name, rack):
        room = {"cpu": "8", "memory": "32Gi", "pods": "110"}
        self._api.create(NODE, "", name, {"labels": {"rack": rack}}, status={"capacity": room, "allocatable": room})
        where = ({"nodeName": name}, node_selector("matchFields", "metadata.name", name))
        if self._chance(0.85):
            model = self._random.choice(MODELS)
            devices = [gpu(name, index, *model) for index in range(self._random.choice([1, 2, 4, 4, 8]))]
            self._add_pool(GPU_DRIVER, name, devices + self._partitions(name, model), *where)
        if self._chance(0.6):
            self._add_pool(EXAMPLE_DRIVER, name, [
                {"name": f"gpu-{index}", "capacity": {"memory": {"value": "80Gi"}}, "attributes": {
                    "index": {"int": index}, f"{EXAMPLE_DRIVER}/model": {"string": "LATEST"},
                    "driverVersion": {"version": self._random.choice(["1.0.0", "1.1.0"])}}}
                for index in range(self._random.randint(1, 4))], *where)
        if self._chance(0.5):
            self._add_pool(NETWORK_DRIVER, name, self._interfaces(2), *where)

    def _partitions(self, node, model):
        devices = [gpu(node, 10 + index, *model) for index in range(self._random.choice([0, 2, 4]))]
        for device in devices:
            device["attributes"] |= {"type": {"string": "mig"}, "parentUUID": {"string": self._random.choice("ab")},
                                     "profile": {"string": self._random.choice(["1g.5gb", "3g.20gb"])}}
        return devices

    def _interfaces(self, count):
        return [{"name": f"eth-{index}", "attributes": {
            "rdma": {"bool": self._chance(0.5)}, "numaNode": {"int": self._random.randrange(2)},
            PCIE_ROOT: {"string": f"pci0000:0{self._random.randrange(2)}"}}} for index in range(count)]

    def _add_pool(self, driver, pool, devices, reach, allocation_selector):
        def publish(generation, count, some):
            self._api.create(RESOURCE_SLICE, "", next(self._names), spec={
                "driver": driver, "pool": {"name": pool, "generation": generation, "resourceSliceCount": count},
                "devices": some, **reach})

        parts = [devices[::2], devices[1::2]] if self._chance(0.3) else [devices]
        count = len(parts) + (self._incomplete_pools and self._chance(0.3))
        for part in parts:
            publish(2, count, part)
        if self._chance(0.25):
            publish(1, 1, [*devices, {**devices[0], "name": "withdrawn"}])
        for device in devices:
            if self._chance(0.25):
                self._allocate({"driver": driver, "pool": pool, "device": device["name"]}, allocation_selector)

    def _allocate(self, result, selector):
        """It is reserved for another consumer, or the scheduler would deallocate it for a pod that stays pending."""
        name, admin = next(self._names), {"adminAccess": True} if self._chance(0.2) else {}
        self._api.create(RESOURCE_CLAIM, DEVICES_NAMESPACE, name, spec={"devices": {"requests": [
            {"name": "held", "exactly": {"deviceClassName": "any", **admin}}]}})
        self._api.patch(RESOURCE_CLAIM.path(DEVICES_NAMESPACE, name) + "/status", {"status": {
            "allocation": {"devices": {"results": [{"request": "held", **result, **admin}]}, "nodeSelector": selector},
            "reservedFor": [{"resource": "pods", "name": "other", "uid": "other"}]}})
        self._allocated.append(name)

    def _source(self):
        if self._allocated and self._chance(0.12):
            return {"resourceClaimName": self._random.choice(self._allocated)}
        name, spec = next(self._names), self._claim_spec()
        if self._chance(0.3):
            self._api.create(RESOURCE_CLAIM_TEMPLATE, DEVICES_NAMESPACE, name, spec={"spec": spec})
            return {"resourceClaimTemplateName": name, "spec": spec}
        self._api.create(RESOURCE_CLAIM, DEVICES_NAMESPACE, name, spec=spec)
        return {"resourceClaimName": name, "spec": spec}

    def _claim_spec(self):
        requests = [self._request(f"request-{index}") for index in range(self._random.choice([1, 1, 1, 2, 2, 3]))]
        names = [request["name"] for request in requests] + [
            f"{request['name']}/{each['name']}" for request in requests for each in request.get("firstAvailable", [])]
        constraints = []
        # A request for all devices that breaks a constraint is an error to the scheduler.
        if self._chance(0.05 if "'All'" in str(requests) else 0.3):
            attribute = self._random.choice([PCIE_ROOT, PCIE_ROOT, f"{GPU_DRIVER}/parentUUID", f"{NETWORK_DRIVER}/rdma",
                                             f"{EXAMPLE_DRIVER}/driverVersion", f"{EXAMPLE_DRIVER}/model"])
            constraints.append({"matchAttribute": attribute,
                                "requests": self._random.sample(names, self._random.randint(0, min(2, len(names))))})
        return {"devices": {"requests": requests, "constraints": constraints}}

    def _request(self, name):
        if self._chance(0.25):
            return {"name": name, "firstAvailable": [
                {"name": f"choice-{index}", **self._wish(0.02 if index else 0.15)}
                for index in range(self._random.randint(2, 3))]}
        admin = {"adminAccess": True} if self._chance(0.12) else {}
        return {"name": name, "exactly": {**self._wish(0.15), **admin}}

    def _wish(self, chance_of_all):
        device_class = self._random.choice([GPU_DRIVER, GPU_DRIVER, *SELECTORS])
        expressions = [self._expression(SELECTORS[device_class], 2)
                       for _ in range(self._random.choice([0, 0, 1, 1, 2]))]
        if self._chance(0.015):
            expressions.append(self._random.choice(TROUBLESOME))
        amount = ({"allocationMode": "All"} if self._chance(chance_of_all)
                  else {"count": self._random.choice([1, 1, 1, 2, 2, 3])})
        return {"deviceClassName": "missing" if self._chance(0.015) else device_class,
                "selectors": selectors(*expressions), **amount}

    def _expression(self, atoms, depth):
        if depth == 0 or self._chance(0.55):
            return self._random.choice(atoms)
        left, right = self._expression(atoms, depth - 1), self._expression(atoms, depth - 1)
        return self._random.choice([f"!({left})", f"({left}) || ({right})", f"({left}) && ({right})",
                                    f"({left}) == ({right})"])
