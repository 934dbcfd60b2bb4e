apiVersion: v2
name: dns
description: One Deployment, whose image follows the chart's version.
version: 1.0.0
