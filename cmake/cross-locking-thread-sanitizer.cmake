# The table of modules is written only where dl_iterate_phdr is the look-up.
include(${CMAKE_CURRENT_LIST_DIR}/cross-locking.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/cross-thread-sanitizer.cmake)
