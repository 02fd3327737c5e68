apiVersion: v2
name: quaycast
description: Streaming forecasts and warnings for container terminals and parcel networks
type: application
version: 0.2.0
appVersion: 0.2.0
# For the disruption budget's unhealthyPodEvictionPolicy.
kubeVersion: ">=1.27.0-0"
