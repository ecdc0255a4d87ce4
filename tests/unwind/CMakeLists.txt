clew_unit_tests(clew_unwind)

if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  add_executable(step_oracle oracle/main.c oracle/ptrace.c oracle/qemu.c)
  target_link_libraries(step_oracle PRIVATE clew_trace)
endif()
