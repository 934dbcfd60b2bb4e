# Release artefacts, and the manifests that are generated from the chart. See docs/install.md.

VERSION ?= $(shell sed -n 's/^appVersion: //p' helm/strata/Chart.yaml)
# The image repository that install.yaml, the packaged chart and the image archive name.
IMAGE ?= localhost/strata
# The image holds the Linux ones.
PLATFORMS ?= linux/amd64 linux/arm64 darwin/arm64 windows/amd64
DIST ?= dist

.PHONY: dist manifests

dist: ## Build the binaries, the chart, install.yaml and the image archive into dist/
	go run ./make/release dist -version '$(VERSION)' -image '$(IMAGE)' -platforms '$(PLATFORMS)' -out '$(DIST)'

manifests: ## Copy the CRDs and policies into the chart, and render config/rbac and config/default from it
	go run ./make/release manifests
