find_package(Threads REQUIRED)
add_executable(events_load load.c)
target_compile_options(events_load PRIVATE ${CLEW_WARNINGS} -fno-optimize-sibling-calls)
target_link_libraries(events_load PRIVATE Threads::Threads)
