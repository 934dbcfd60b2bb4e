apiVersion: v2
name: cni
description: A bridge network for one node. As real CNIs do, it removes its configuration when it stops.
version: 1.0.0
