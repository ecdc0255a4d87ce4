# cmake -B build/musl --toolchain cmake/cross-musl.cmake -DCLEW_TOOLS=OFF
set(CMAKE_C_COMPILER musl-gcc)
