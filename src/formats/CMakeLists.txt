clew_room(formats USES profile io trace PACKAGES yajl expat libprotobuf-c LIBRARIES pthread)

find_program(PROTOC_C protoc-c REQUIRED)
add_custom_command(
  OUTPUT pprof.pb-c.c pprof.pb-c.h
  COMMAND ${PROTOC_C} -I${CMAKE_CURRENT_SOURCE_DIR} --c_out=. pprof.proto
  DEPENDS pprof.proto)
target_sources(clew_formats PRIVATE pprof.pb-c.c pprof.pb-c.h)
target_include_directories(clew_formats SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
