clew_unit_tests(clew_disasm)

foreach(program compare_rows guess_modes)
  add_executable(${program} ${program}.c)
  target_link_libraries(${program} PRIVATE clew_disasm clew_symbols)
endforeach()
