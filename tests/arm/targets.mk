.PHONY: cross test-arm

# build/cross/ARCH/stackclew, for ARCH=arm64 or ARCH=armhf.
cross:
	@scripts/cross $(ARCH)

ARM_WORKLOADS := ../shared/workloads
ARM_RUN_WORKLOADS := PYTHONPATH=tests $(PYTHON) -B -m arm.workloads $(ARM_WORKLOADS)

# The cross builds in guests with Debian's kernels. KERNEL_64K=IMAGE adds one that build-kernel has made.
test-arm:
	@scripts/setup build test arm
	@$(MAKE) --no-print-directory all
	scripts/cross arm64
	scripts/cross armhf
	$(PYTHON) -B -m pytest -x tests/arm/check_*.py
ifneq ($(wildcard $(ARM_WORKLOADS)/check),)
	$(ARM_RUN_WORKLOADS) arm64 bpf,perf
	$(ARM_RUN_WORKLOADS) armhf perf,ptrace
	$(ARM_RUN_WORKLOADS) armhf-programs-on-arm64 bpf
ifdef KERNEL_64K
	$(ARM_RUN_WORKLOADS) arm64-64k bpf,perf
endif
endif
