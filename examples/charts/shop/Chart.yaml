apiVersion: v2
name: shop
description: A Deployment and its ServiceMonitor. It cannot be installed until that kind exists.
version: 1.0.0
appVersion: 1.0.0
