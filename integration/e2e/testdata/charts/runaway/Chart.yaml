apiVersion: v2
name: runaway
version: 1.0.0
