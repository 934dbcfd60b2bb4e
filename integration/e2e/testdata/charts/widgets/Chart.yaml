apiVersion: v2
name: widgets
description: The Widget CRD, and a webhook without which no Widget is admitted.
version: 1.0.0
