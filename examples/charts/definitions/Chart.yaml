apiVersion: v2
name: definitions
description: One CRD, written after a hook has checked the cluster.
version: 1.0.0
appVersion: 1.0.0
