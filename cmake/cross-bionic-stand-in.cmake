# The runtime's Bionic code on ARM glibc, for tests/runtime/programs/bionic_stand_in.c to answer its calls.
include(${CMAKE_CURRENT_LIST_DIR}/cross-arm.cmake)
set(CLEW_LIBC bionic CACHE STRING "")
set(CMAKE_C_STANDARD_LIBRARIES_INIT -Wl,-z,undefs)
