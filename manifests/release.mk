# Included by the top Makefile. VERSION is the image's tag, and what `secretseed version` prints.
# Several IMAGE_ARCHS make a manifest list: push it with `buildah manifest push --all`. Docker needs
# its containerd image store for that. BUILDER is a command, with any options. dist needs tar and zip.

VERSION ?= $(shell manifests/release/version.sh)
DIST ?= dist
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64
IMAGE ?= secretseed
IMAGE_ARCHS ?= $(shell go env GOHOSTARCH)
BUILDER ?= $(notdir $(firstword $(foreach tool,buildah podman docker,$(shell command -v $(tool)))))
RELEASE_FLAGS ?= -trimpath

release_env = VERSION='$(VERSION)' DIST='$(DIST)' RELEASE_FLAGS='$(RELEASE_FLAGS)'

.PHONY: image dist

image: ## Build the container image with buildah, podman or docker
	@$(release_env) IMAGE='$(IMAGE)' BUILDER='$(BUILDER)' manifests/release/image.sh $(IMAGE_ARCHS)

dist: ## Build archives for every platform, the packaged chart and their checksums
	@$(release_env) manifests/release/dist.sh $(PLATFORMS)
