clew_unit_tests(clew_annotate clew_trace)

add_executable(name_addresses name_addresses.c)
target_compile_options(name_addresses PRIVATE ${CLEW_WARNINGS})
target_link_libraries(name_addresses PRIVATE clew_trace)
