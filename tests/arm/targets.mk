.PHONY: cross test-arm

# build/cross/ARCH/stackclew, for ARCH=arm64 or ARCH=armhf.
cross:
	@scripts/cross $(ARCH)
