apiVersion: v2
name: shop
description: A customer's app, which needs DNS and creates a Widget.
version: 1.0.0
