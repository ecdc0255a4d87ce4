# Each NAME_fuzz.c is a target. With the tests they are only compiled, so that they stay current.
file(GLOB sources CONFIGURE_DEPENDS *_fuzz.c)
if(NOT CLEW_FUZZ)
  add_library(fuzzers OBJECT fuzz.c ${sources})
  target_compile_options(fuzzers PRIVATE ${CLEW_WARNINGS})
  target_link_libraries(fuzzers PRIVATE clew_record)
  return()
endif()

add_custom_target(fuzzers)
foreach(source IN LISTS sources)
  get_filename_component(target ${source} NAME_WE)
  add_executable(${target} ${source} fuzz.c)
  target_link_libraries(${target} PRIVATE clew_record clew_analysis clew_library)
  target_link_options(${target} PRIVATE -fsanitize=fuzzer)
  add_dependencies(fuzzers ${target})
endforeach()
# All of clew_cli would need the page to be built.
target_sources(crash_fuzz PRIVATE ${PROJECT_SOURCE_DIR}/src/cli/symbolize_crash.c)
