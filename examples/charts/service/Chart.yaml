apiVersion: v2
name: service
description: One Deployment.
version: 1.0.0
appVersion: 1.0.0
