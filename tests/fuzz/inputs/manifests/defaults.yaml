# Saved on Windows.
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: low}, value: -0x10, globalDefault: yes}
---
{apiVersion: v1, kind: LimitRange, metadata: {name: l}, spec: {limits: [{type: Container, default: {cpu: 0.3}}]}}
---
apiVersion: v1
kind: Pod
metadata: {generateName: web-, ownerReferences: [{kind: Job, name: j}]}
spec: {containers: [{name: app, resources: {limits: {memory: 1e9}}}]}
