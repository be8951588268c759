#pragma once

#include <algorithm>
#include <cstdint>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include <fmt/core.h>

#include "api/time.hpp"

// Objects as a Kubernetes 1.34 API server sends them: its fields, in its order. Written with ' for ".
namespace bellows::realistic {

struct Workload {
  std::string kind;
  int id = 0;
  int pods = 0;
};

struct PodName {
  Workload workload;
  int ordinal = 0;
  int serial = 0;  // Among all pods.
};

inline std::string quoted(std::string text) {
  std::ranges::replace(text, '\'', '"');
  return text;
}

inline std::uint64_t scramble(std::uint64_t number) {
  number = (number + 1) * 0x9e3779b97f4a7c15;
  return (number ^ (number >> 29)) * 0xbf58476d1ce4e5b9;
}

inline std::string hex(std::uint64_t seed, std::size_t digits) {
  std::string text;
  while (text.size() < digits) {
    seed = scramble(seed);
    text += fmt::format("{:016x}", seed);
  }
  return text.substr(0, digits);
}

inline std::string uid(std::uint64_t seed) {
  return hex(seed, 32).insert(20, "-").insert(16, "-").insert(12, "-").insert(8, "-");
}

inline std::string stamp(int seconds) { return format_time(WallTime(1'760'000'000s + seconds * 1s)); }

inline std::string node_name(int node) {
  return fmt::format("ip-10-0-{}-{}.eu-west-1.compute.internal", node / 250, node % 250);
}

// Four DaemonSets on every node. Of the other workloads one in ten is a StatefulSet of 3, and the rest are Deployments:
// 45% of 1 to 3 pods, 35% of 4 to 12, 17% of 13 to 60, and 3% of 61 to 400.
inline std::vector<PodName> cluster(int pods, int nodes) {
  std::mt19937 random(1);
  const auto between = [&random](int low, int high) { return std::uniform_int_distribution(low, high)(random); };
  const auto size = [&between] {
    const int share = between(1, 100);
    if (share <= 80) {
      return share <= 45 ? between(1, 3) : between(4, 12);
    }
    return share <= 97 ? between(13, 60) : between(61, 400);
  };
  std::vector<PodName> names;
  for (int id = 0; std::ssize(names) < pods; ++id) {
    Workload workload{"DaemonSet", id, nodes};
    if (id >= 4) {
      workload = id % 10 == 0 ? Workload{"StatefulSet", id, 3} : Workload{"ReplicaSet", id, size()};
    }
    for (int ordinal = 0; ordinal < workload.pods && std::ssize(names) < pods; ++ordinal) {
      names.push_back({workload, ordinal, static_cast<int>(names.size())});
    }
  }
  return names;
}

inline std::string app_of(const Workload& workload) { return fmt::format("checkout-api-{:06}", workload.id); }

inline std::string namespace_of(const Workload& workload) { return fmt::format("payments-{:04}", workload.id / 25); }

inline std::string owner_of(const Workload& workload) {
  return app_of(workload) + (workload.kind == "ReplicaSet" ? "-" + hex(workload.id, 10) : "");
}

inline std::string name_of(const PodName& pod) {
  return fmt::format(fmt::runtime(pod.workload.kind == "StatefulSet" ? "{}-{}" : "{}-{:05x}"), owner_of(pod.workload),
                     pod.ordinal);
}

inline std::string labels_of(const PodName& pod) {
  const Workload& workload = pod.workload;
  std::string labels = fmt::format(
      "'app.kubernetes.io/name':'{}','app.kubernetes.io/version':'1.{}.0','{}':'{}','team':'payments'",
      app_of(workload), workload.id % 40,
      workload.kind == "ReplicaSet" ? "pod-template-hash" : "controller-revision-hash", hex(workload.id, 10));
  if (workload.kind == "StatefulSet") {
    labels += fmt::format(",'apps.kubernetes.io/pod-index':'{}','statefulset.kubernetes.io/pod-name':'{}'", pod.ordinal,
                          name_of(pod));
  }
  return labels;
}

inline constexpr std::string_view pod_pattern =
    R"({'metadata':{'name':'<name>','generateName':'<owner>-','namespace':'<ns>','uid':'<uid>',)"
    R"('resourceVersion':'<version>','generation':1,'creationTimestamp':'<t0>','labels':{<labels>},)"
    R"('annotations':{'cni.projectcalico.org/podIP':'<ip>/32','prometheus.io/scrape':'true'},)"
    R"('ownerReferences':[{'apiVersion':'apps/v1','kind':'<kind>','name':'<owner>','uid':'<owner-uid>',)"
    R"('controller':true,'blockOwnerDeletion':true}],'managedFields':[{'manager':'kube-controller-manager',)"
    R"('operation':'Update','apiVersion':'v1','time':'<t0>','fieldsType':'FieldsV1','fieldsV1':{'f:metadata':{)"
    R"('f:annotations':{'.':{},'f:prometheus.io/scrape':{}},'f:generateName':{},'f:labels':{'.':{},)"
    R"('f:app.kubernetes.io/name':{},'f:app.kubernetes.io/version':{},'f:pod-template-hash':{},'f:team':{}},)"
    R"('f:ownerReferences':{'.':{},'k:{\'uid\':\'<owner-uid>\'}':{}}},'f:spec':{'f:containers':{)"
    R"('k:{\'name\':\'app\'}':{'.':{},'f:env':{'.':{},'k:{\'name\':\'LOG_LEVEL\'}':{'.':{},'f:name':{},'f:value':{}}},)"
    R"('f:image':{},'f:imagePullPolicy':{},'f:name':{},'f:ports':{'.':{},)"
    R"('k:{\'containerPort\':8080,\'protocol\':\'TCP\'}':{'.':{},'f:containerPort':{},'f:name':{},'f:protocol':{}}},)"
    R"('f:readinessProbe':{'.':{},'f:failureThreshold':{},'f:httpGet':{'.':{},'f:path':{},'f:port':{},'f:scheme':{}},)"
    R"('f:periodSeconds':{},'f:successThreshold':{},'f:timeoutSeconds':{}},'f:resources':{'.':{},'f:limits':{'.':{},)"
    R"('f:memory':{}},'f:requests':{'.':{},'f:cpu':{},'f:memory':{}}},'f:terminationMessagePath':{},)"
    R"('f:terminationMessagePolicy':{}}},'f:dnsPolicy':{},'f:enableServiceLinks':{},'f:restartPolicy':{},)"
    R"('f:schedulerName':{},'f:securityContext':{},'f:terminationGracePeriodSeconds':{}}}},{'manager':'kubelet',)"
    R"('operation':'Update','apiVersion':'v1','time':'<t3>','fieldsType':'FieldsV1','fieldsV1':{'f:status':{)"
    R"('f:conditions':{'k:{\'type\':\'ContainersReady\'}':<managed>,'k:{\'type\':\'Initialized\'}':<managed>,)"
    R"('k:{\'type\':\'PodReadyToStartContainers\'}':<managed>,'k:{\'type\':\'PodScheduled\'}':{)"
    R"('f:observedGeneration':{}},'k:{\'type\':\'Ready\'}':<managed>},'f:containerStatuses':{},'f:hostIP':{},)"
    R"('f:hostIPs':{},'f:observedGeneration':{},'f:phase':{},'f:podIP':{},'f:podIPs':{'.':{},)"
    R"('k:{\'ip\':\'<ip>\'}':{'.':{},'f:ip':{}}},'f:startTime':{}}},'subresource':'status'}]},)"
    R"('spec':{'volumes':[<claim>{'name':'<token>','projected':{'sources':[{'serviceAccountToken':{)"
    R"('expirationSeconds':3607,'path':'token'}},{'configMap':{'name':'kube-root-ca.crt','items':[{'key':'ca.crt',)"
    R"('path':'ca.crt'}]}},{'downwardAPI':{'items':[{'path':'namespace','fieldRef':{'apiVersion':'v1',)"
    R"('fieldPath':'metadata.namespace'}}]}}],'defaultMode':420}}],'containers':[{'name':'app','image':'<image>:1.4',)"
    R"('ports':[{'name':'http','containerPort':8080,'protocol':'TCP'}],'env':[{'name':'LOG_LEVEL','value':'info'}],)"
    R"('resources':<resources>,'volumeMounts':[{<mount>}],'readinessProbe':{'httpGet':{'path':'/ready','port':8080,)"
    R"('scheme':'HTTP'},'timeoutSeconds':1,'periodSeconds':10,'successThreshold':1,'failureThreshold':3},)"
    R"('terminationMessagePath':'/dev/termination-log','terminationMessagePolicy':'File',)"
    R"('imagePullPolicy':'IfNotPresent'}],'restartPolicy':'Always','terminationGracePeriodSeconds':30,)"
    R"('dnsPolicy':'ClusterFirst','serviceAccountName':'default','serviceAccount':'default','nodeName':'<node>',)"
    R"('securityContext':{},<placement>'schedulerName':'default-scheduler','tolerations':[{)"
    R"('key':'node.kubernetes.io/not-ready','operator':'Exists','effect':'NoExecute','tolerationSeconds':300},{)"
    R"('key':'node.kubernetes.io/unreachable','operator':'Exists','effect':'NoExecute','tolerationSeconds':300}],)"
    R"('priority':0,'enableServiceLinks':true,'preemptionPolicy':'PreemptLowerPriority'},)"
    R"('status':{'observedGeneration':1,'phase':'Running','conditions':[{'type':'PodReadyToStartContainers',)"
    R"(<since>'<t2>'},{'type':'Initialized',<since>'<t1>'},{'type':'Ready',<since>'<t3>'},{'type':'ContainersReady',)"
    R"(<since>'<t3>'},{'type':'PodScheduled',<since>'<t0>'}],'hostIP':'10.0.3.17','hostIPs':[{'ip':'10.0.3.17'}],)"
    R"('podIP':'<ip>','podIPs':[{'ip':'<ip>'}],'startTime':'<t1>','containerStatuses':[{'name':'app','state':{)"
    R"('running':{'startedAt':'<t2>'}},'lastState':{},'ready':true,'restartCount':0,'image':'<image>:1.4',)"
    R"('imageID':'<image>@sha256:<digest>','containerID':'containerd://<container>','started':true,)"
    R"('allocatedResources':<requests>,'resources':<resources>,'volumeMounts':[{<mount>,)"
    R"('recursiveReadOnly':'Disabled'}],'user':{'linux':{'uid':1000,'gid':1000,'supplementalGroups':[1000]}}}],)"
    R"('qosClass':'Burstable'}})";

using Values = std::vector<std::pair<std::string_view, std::string>>;

// Replaces each <name>.
inline std::string fill(std::string_view pattern, const Values& values) {
  std::string text;
  for (std::size_t open = pattern.find('<'); open != std::string_view::npos; open = pattern.find('<')) {
    const std::size_t close = pattern.find('>', open);
    text += pattern.substr(0, open);
    text += std::ranges::find(values, pattern.substr(open + 1, close - open - 1), &Values::value_type::first)->second;
    pattern.remove_prefix(close + 1);
  }
  return quoted(text.append(pattern));
}

inline std::string placement_of(const PodName& pod, const std::string& node) {
  if (pod.workload.kind == "DaemonSet") {
    return "'affinity':{'nodeAffinity':{'requiredDuringSchedulingIgnoredDuringExecution':{'nodeSelectorTerms':[{"
           "'matchFields':[{'key':'metadata.name','operator':'In','values':['" +
           node + "']}]}]}}},";
  }
  if (pod.workload.kind == "StatefulSet") {
    return "'hostname':'" + name_of(pod) + "','subdomain':'" + app_of(pod.workload) + "',";
  }
  return pod.workload.id % 5 != 1 ? ""
                                  : "'topologySpreadConstraints':[{'maxSkew':1,'topologyKey':'topology.kubernetes.io/"
                                    "zone','whenUnsatisfiable':'DoNotSchedule','labelSelector':{'matchLabels':{"
                                    "'app.kubernetes.io/name':'" +
                                        app_of(pod.workload) + "'}}}],";
}

inline std::string pod(const PodName& pod, int nodes) {
  const Workload& workload = pod.workload;
  const std::string node = node_name(pod.serial % nodes);
  const std::string token = "kube-api-access-" + hex(pod.serial, 5);
  const std::string memory = fmt::format("'memory':'{}Mi'", 64 * (1 + workload.id % 31));
  const std::string requests = fmt::format("{{'cpu':'{}m',{}}}", 10 * (1 + workload.id % 47), memory);
  const std::string claim = "{'name':'data','persistentVolumeClaim':{'claimName':'data-" + name_of(pod) + "'}},";
  return fill(
      pod_pattern,
      {{"name", name_of(pod)},
       {"owner", owner_of(workload)},
       {"owner-uid", uid(~std::uint64_t{0} - workload.id)},
       {"kind", workload.kind},
       {"ns", namespace_of(workload)},
       {"uid", uid(pod.serial)},
       {"version", std::to_string(481'000'000 + pod.serial)},
       {"labels", labels_of(pod)},
       {"t0", stamp(17 * pod.serial)},
       {"t1", stamp(17 * pod.serial + 1)},
       {"t2", stamp(17 * pod.serial + 4)},
       {"t3", stamp(17 * pod.serial + 11)},
       {"ip", fmt::format("100.{}.{}.{}", 64 + (pod.serial >> 16), (pod.serial >> 8) % 256, pod.serial % 256)},
       {"managed",
        "{'.':{},'f:lastProbeTime':{},'f:lastTransitionTime':{},'f:observedGeneration':{},'f:status':{},'f:type':{}}"},
       {"since", "'observedGeneration':1,'status':'True','lastProbeTime':null,'lastTransitionTime':"},
       {"claim", workload.kind == "StatefulSet" ? claim : ""},
       {"token", token},
       {"mount", "'name':'" + token + "','readOnly':true,'mountPath':'/var/run/secrets/kubernetes.io/serviceaccount'"},
       {"image", "example.com/payments/" + app_of(workload)},
       {"digest", hex(workload.id, 64)},
       {"container", hex(pod.serial, 64)},
       {"requests", requests},
       {"resources", "{'limits':{" + memory + "},'requests':" + requests + "}"},
       {"node", node},
       {"placement", placement_of(pod, node)}});
}

inline constexpr std::string_view node_pattern =
    R"({'metadata':{'name':'<name>','uid':'<uid>','resourceVersion':'<version>','creationTimestamp':'<time>',)"
    R"('labels':{'beta.kubernetes.io/arch':'amd64','beta.kubernetes.io/os':'linux','kubernetes.io/arch':'amd64',)"
    R"('kubernetes.io/hostname':'<name>','kubernetes.io/os':'linux','node.kubernetes.io/instance-type':'m6i.4xlarge',)"
    R"('topology.kubernetes.io/region':'eu-west-1','topology.kubernetes.io/zone':'eu-west-1<zone>'},'annotations':{)"
    R"('cluster.x-k8s.io/cluster-namespace':'infra','cluster.x-k8s.io/machine':'workers-<id>',)"
    R"('node.alpha.kubernetes.io/ttl':'0','volumes.kubernetes.io/controller-managed-attach-detach':'true'},)"
    R"('managedFields':[{'manager':'kubelet','operation':'Update','apiVersion':'v1','time':'<time>',)"
    R"('fieldsType':'FieldsV1','fieldsV1':{'f:status':{'f:conditions':{<managed>},'f:images':{}}},)"
    R"('subresource':'status'}]},'spec':{'podCIDR':'100.64.0.0/24','providerID':'aws:///eu-west-1<zone>/i-<id>'},)"
    R"('status':{'capacity':{'cpu':'16','ephemeral-storage':'104845292Ki','hugepages-1Gi':'0','hugepages-2Mi':'0',)"
    R"('memory':'64777836Ki','pods':'110'},'allocatable':{'cpu':'15890m','ephemeral-storage':'95551679124',)"
    R"('hugepages-1Gi':'0','hugepages-2Mi':'0','memory':'61778540Ki','pods':'110'},'conditions':[<conditions>],)"
    R"('addresses':[{'type':'InternalIP','address':'10.0.3.17'},{'type':'Hostname','address':'<name>'}],)"
    R"('daemonEndpoints':{'kubeletEndpoint':{'Port':10250}},'nodeInfo':{'machineID':'<id>','systemUUID':'<uid>',)"
    R"('bootID':'<uid>','kernelVersion':'6.12.40','osImage':'Linux','containerRuntimeVersion':'containerd://2.1.4',)"
    R"('kubeletVersion':'v1.34.1','operatingSystem':'linux','architecture':'amd64'},'images':[<images>]}})";

inline std::string node(int number) {
  std::string conditions;
  std::string managed;
  for (const std::string_view type : {"MemoryPressure", "DiskPressure", "PIDPressure", "Ready"}) {
    const char* comma = conditions.empty() ? "" : ",";
    conditions += fmt::format(
        "{}{{'type':'{}','status':'{}','lastHeartbeatTime':'{}','lastTransitionTime':'{}','reason':'KubeletReports',"
        "'message':'kubelet is posting its status'}}",
        comma, type, type == "Ready" ? "True" : "False", stamp(number + 9'000), stamp(number));
    managed += fmt::format(R"({}'k:{{\'type\':\'{}\'}}':{{'f:lastHeartbeatTime':{{}}}})", comma, type);
  }
  std::string images;
  for (int image = 0; image < 20; ++image) {
    images += fmt::format(
        "{0}{{'names':['example.com/payments/{1}@sha256:{2}','example.com/payments/{1}:1.4'],'sizeBytes':{3}}}",
        image == 0 ? "" : ",", app_of({.id = number + image}), hex(number + image, 64), 90'000'000 + number);
  }
  return fill(node_pattern, {{"name", node_name(number)},
                             {"uid", uid(1'000'000 + number)},
                             {"version", std::to_string(480'000'000 + number)},
                             {"time", stamp(number)},
                             {"zone", std::string(1, static_cast<char>('a' + number % 3))},
                             {"id", hex(number, 17)},
                             {"managed", managed},
                             {"conditions", conditions},
                             {"images", images}});
}

inline std::string pod_metrics(const PodName& pod) {
  return quoted(fmt::format(
      "{{'metadata':{{'name':'{}','namespace':'{}','creationTimestamp':'{}','labels':{{{}}}}},'timestamp':'{}',"
      "'window':'{}.{:03}s','containers':[{{'name':'app','usage':{{'cpu':'{}n','memory':'{}Ki'}}}}]}}",
      name_of(pod), namespace_of(pod.workload), stamp(20), labels_of(pod), stamp(pod.serial % 15), 10 + pod.serial % 9,
      pod.serial % 1000, scramble(pod.serial) % 900'000'000, scramble(pod.serial) % 900'000));
}

inline std::string list(std::string_view kind, const std::vector<std::string>& items) {
  std::string text = fmt::format(
      R"({{"kind":"{}List","apiVersion":"v1","metadata":{{"resourceVersion":"490000000"}},"items":[)", kind);
  for (const std::string& item : items) {
    text.append(&item == items.data() ? "" : ",").append(item);
  }
  return text + "]}\n";
}

inline std::string event(std::string_view kind, std::string_view object) {
  return fmt::format(R"({{"type":"MODIFIED","object":{{"kind":"{}","apiVersion":"v1",{}}})", kind, object.substr(1));
}

}  // namespace bellows::realistic
