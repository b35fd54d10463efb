apiVersion: v2
name: tidegate
description: An event-sourced Kubernetes controller, and the layer-4 gateway built on it
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
