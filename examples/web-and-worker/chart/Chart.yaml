apiVersion: v2
name: shop
description: One process of a product, with its own autoscaler
version: 1.0.0
