apiVersion: v2
name: agent
description: One DaemonSet.
version: 1.0.0
appVersion: 1.0.0
