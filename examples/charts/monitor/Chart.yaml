apiVersion: v2
name: monitor
description: One ServiceMonitor.
version: 1.0.0
appVersion: 1.0.0
