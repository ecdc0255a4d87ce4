clew_unit_tests(clew_unwind)

add_executable(ehabi_dump ehabi_dump.c)
target_link_libraries(ehabi_dump PRIVATE clew_unwind)
