# Debian 12 has no .NET, no Java 8 and no Python that names its frames, so micromamba brings conda-forge's.
.PHONY: test-jit
JIT := $(abspath build/jit)

$(JIT)/python%:
	micromamba create -q -y -p $@ -c conda-forge python=$*

$(JIT)/dotnet:
	micromamba create -q -y -p $@ -c conda-forge dotnet-sdk

$(JIT)/java8:
	micromamba create -q -y -p $@ -c conda-forge openjdk=8

test-jit: all $(JIT)/java8 $(JIT)/python3.12 $(JIT)/python3.13 $(JIT)/dotnet
	@scripts/setup test runtimes
	PATH=$(JIT)/python3.12/bin:$(JIT)/python3.13/bin:$(JIT)/dotnet/lib/dotnet:$$PATH \
		OLD_JAVA=$(JIT)/java8/bin/java DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1 $(PYTHON) -B -m pytest tests/jit
