clew_unit_tests(clew_trace)
