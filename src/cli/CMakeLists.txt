clew_room(cli USES formats record tui web)

# Each commands/NAME.c defines clew_command_NAME.
file(GLOB commands CONFIGURE_DEPENDS commands/*.c)
list(TRANSFORM commands REPLACE "^.*/(.*)\\.c$" "COMMAND(\\1)")
list(JOIN commands "\n" commands)
file(CONFIGURE OUTPUT commands.inc CONTENT "${commands}\n")
set_source_files_properties(command_list.c PROPERTIES INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR})

add_executable(stackclew main.c)
target_compile_options(stackclew PRIVATE ${CLEW_WARNINGS})
target_link_libraries(stackclew PRIVATE clew_cli)
set_target_properties(stackclew PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
