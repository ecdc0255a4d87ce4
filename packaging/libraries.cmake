install(TARGETS ${libraries} EXPORT stackclew)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/stackclew TYPE INCLUDE)
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE TYPE DOC)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(stackclew-config-version.cmake COMPATIBILITY SameMinorVersion)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/stackclew)
install(EXPORT stackclew NAMESPACE stackclew:: FILE stackclew-config.cmake DESTINATION ${package_folder})
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/stackclew-config-version.cmake DESTINATION ${package_folder})

# Its paths are relative to the file itself, so they hold under any prefix.
function(clew_pkg_config name description cflags libs)
  file(RELATIVE_PATH headers ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  configure_file(library.pc.in ${name}.pc @ONLY)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

clew_pkg_config(stackclew "Unwinds copies of stacks" "" -lstackclew)
if(TARGET stackclew-unwind)
  install(FILES ${PROJECT_SOURCE_DIR}/include/libunwind.h DESTINATION ${own_headers})
  clew_pkg_config(stackclew-unwind "Exception runtime and backtraces" [[-I${includedir}/stackclew-unwind]]
                  "-Wl,--push-state,--no-as-needed,--undefined=_Unwind_RaiseException -lstackclew-unwind -Wl,--pop-state")
endif()
