apiVersion: v2
name: faulty
description: A workload, and perhaps a hook, that its values can break.
version: 1.0.0
