apiVersion: v2
name: dns
description: CoreDNS, beside any that the cluster has.
version: 1.0.0
