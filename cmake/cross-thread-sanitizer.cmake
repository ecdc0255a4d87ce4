# The runtime under ThreadSanitizer. It leaves functions by jumping, so their entries are not counted.
set(CMAKE_C_FLAGS_INIT "-fsanitize=thread -Wno-tsan --param=tsan-instrument-func-entry-exit=0")
