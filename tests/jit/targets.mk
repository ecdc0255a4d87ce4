# Debian 12 has neither .NET nor a Python that names its frames, so micromamba brings conda-forge's.
.PHONY: test-jit
JIT := $(abspath build/jit)

$(JIT)/python%:
	micromamba create -q -y -p $@ -c conda-forge python=$*

$(JIT)/dotnet:
	micromamba create -q -y -p $@ -c conda-forge dotnet-sdk

test-jit: all $(JIT)/python3.12 $(JIT)/python3.13 $(JIT)/dotnet
	@scripts/setup test runtimes
	PATH=$(JIT)/python3.12/bin:$(JIT)/python3.13/bin:$(JIT)/dotnet/lib/dotnet:$$PATH \
		DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1 $(PYTHON) -B -m pytest tests/jit
