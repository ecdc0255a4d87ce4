add_executable(bench_pauses pauses.c)
target_compile_options(bench_pauses PRIVATE ${CLEW_WARNINGS})
