# Writes build/stackclew_VERSION_ARCH.deb.
.PHONY: deb
deb:
	@scripts/setup build deb
	@cmake -S . -B build/deb -G Ninja --log-level=WARNING -DCMAKE_INSTALL_PREFIX=/usr \
		-DCLEW_ZSH_FUNCTIONS=zsh/vendor-completions -DCPACK_PACKAGE_DIRECTORY=$(abspath build)
	@cmake --build build/deb --target package
