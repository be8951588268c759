apiVersion: v2
name: bellows
description: Kubernetes scaling controllers in one process, with a reason for every decision
type: application
version: 0.1.0
appVersion: 0.1.0
# The CRDs' validation rules use CEL's quantity library.
kubeVersion: ">=1.29.0-0"
keywords: [autoscaling, hpa]
annotations:
  artifacthub.io/license: Apache-2.0
