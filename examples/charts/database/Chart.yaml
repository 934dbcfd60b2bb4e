apiVersion: v2
name: database
description: One StatefulSet.
version: 1.0.0
appVersion: 1.0.0
