clew_room(library USES unwind)

# The rooms' objects go in whole, so that the archive stands alone.
set(objects $<TARGET_OBJECTS:clew_library> $<TARGET_OBJECTS:clew_unwind> $<TARGET_OBJECTS:clew_elf>)
add_library(stackclew_shared SHARED ${objects})
add_library(stackclew_static STATIC ${objects})
target_link_options(stackclew_shared PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(stackclew_shared PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
                                                  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
foreach(target IN ITEMS stackclew_shared stackclew_static)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME stackclew LINKER_LANGUAGE C
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  target_include_directories(${target} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
endforeach()
