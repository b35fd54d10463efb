apiVersion: v2
name: tidegate
description: An event-sourced Kubernetes controller, and the layer-4 gateway built on it
type: application
version: 0.1.0
appVersion: 0.1.0
# The CRDs validate with isIP and isCIDR, which older API servers refuse.
kubeVersion: ">=1.31.0-0"
