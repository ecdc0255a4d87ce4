install(TARGETS stackclew)
install(FILES ../NOTICE ../README.md ../CHANGELOG.md TYPE DOC)
install(DIRECTORY ../docs ../examples TYPE DOC PATTERN CMakeLists.txt EXCLUDE)
install(FILES stackclew.service DESTINATION lib/systemd/system)

# The manual and the completions are written by a program that has to run here.
if(CMAKE_CROSSCOMPILING)
  return()
endif()
add_executable(describe describe/main.c describe/describe.c describe/manual.c describe/completion.c)
target_compile_options(describe PRIVATE ${CLEW_WARNINGS})
target_link_libraries(describe PRIVATE clew_cli)
target_link_options(describe PRIVATE LINKER:--wrap=clew_parse_options,--wrap=clew_option_choice,--strip-debug)
add_custom_command(TARGET describe POST_BUILD VERBATIM
  COMMAND ${CMAKE_COMMAND} -E rm -rf man1
  COMMAND ${CMAKE_COMMAND} -E make_directory man1
  COMMAND describe)

set(written ${CMAKE_CURRENT_BINARY_DIR})
install(DIRECTORY ${written}/man1 TYPE MAN)
install(FILES ${written}/stackclew.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions
        RENAME stackclew)
install(FILES ${written}/stackclew.fish DESTINATION ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)
install(FILES ${written}/_stackclew DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)
