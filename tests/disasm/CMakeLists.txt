clew_unit_tests(clew_disasm)

add_executable(compare_rows compare_rows.c)
target_link_libraries(compare_rows PRIVATE clew_disasm clew_io)
