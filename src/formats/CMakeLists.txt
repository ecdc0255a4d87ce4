clew_room(formats USES profile io trace PACKAGES yajl expat libprotobuf-c LIBRARIES pthread)

find_program(PROTOC_C protoc-c REQUIRED)
foreach(schema IN ITEMS pprof otlp)
  add_custom_command(
    OUTPUT ${schema}.pb-c.c ${schema}.pb-c.h
    COMMAND ${PROTOC_C} -I${CMAKE_CURRENT_SOURCE_DIR} --c_out=. ${schema}.proto
    DEPENDS ${schema}.proto)
  target_sources(clew_formats PRIVATE ${schema}.pb-c.c ${schema}.pb-c.h)
endforeach()
target_include_directories(clew_formats SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
