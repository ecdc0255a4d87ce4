# The runtime under ThreadSanitizer, with a cache so small that it is overwritten all the time.
# It leaves functions by jumping, so their entries are not counted.
set(CMAKE_C_FLAGS_INIT "-fsanitize=thread -Wno-tsan --param=tsan-instrument-func-entry-exit=0 -DCLEW_MEMO_KIB=4")
