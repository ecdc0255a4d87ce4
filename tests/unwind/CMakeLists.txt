clew_unit_tests(clew_unwind clew_support)

if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  add_executable(step_oracle oracle/judge.c oracle/ptrace.c)
  target_link_libraries(step_oracle PRIVATE clew_trace)
  add_library(qemu_oracle MODULE oracle/judge.c oracle/qemu.c)
  target_link_libraries(qemu_oracle PRIVATE clew_trace)
endif()

add_executable(rows_oracle rows_oracle.c)
target_link_libraries(rows_oracle PRIVATE clew_unwind dw elf)
