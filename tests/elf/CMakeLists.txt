clew_unit_tests(clew_elf clew_io)
