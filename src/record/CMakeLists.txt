find_package(Threads REQUIRED)
clew_room(record USES trace formats PACKAGES libbpf libtraceevent LIBRARIES Threads::Threads)

# The kernel's structures are found by their names when it loads, so one object serves every kernel.
find_program(CLEW_CLANG clang REQUIRED)
set(object ${CMAKE_CURRENT_BINARY_DIR}/sampler.bpf.o)
set(includes ${CMAKE_C_IMPLICIT_INCLUDE_DIRECTORIES} ${packages_of_record_INCLUDE_DIRS})
list(TRANSFORM includes PREPEND -idirafter)
add_custom_command(
  OUTPUT ${object}
  COMMAND ${CLEW_CLANG} -target bpf -mcpu=v3 -ffreestanding -O2 -g -Wall -Werror -DCLEW_BPF_${CMAKE_SYSTEM_PROCESSOR}
          -I${PROJECT_SOURCE_DIR}/src ${includes} -MD -MF ${object}.d
          -c ${CMAKE_CURRENT_SOURCE_DIR}/bpf/sampler.bpf.c -o ${object}
  DEPENDS bpf/sampler.bpf.c
  DEPFILE ${object}.d
  VERBATIM)
set_source_files_properties(bpf_sampler.c PROPERTIES OBJECT_DEPENDS ${object}
                                                     COMPILE_DEFINITIONS CLEW_BPF_OBJECT="${object}")

add_custom_command(
  OUTPUT otlp_reply.pb-c.c otlp_reply.pb-c.h
  COMMAND ${PROTOC_C} -I${CMAKE_CURRENT_SOURCE_DIR} --c_out=. otlp_reply.proto
  DEPENDS otlp_reply.proto)
target_sources(clew_record PRIVATE otlp_reply.pb-c.c otlp_reply.pb-c.h)
target_include_directories(clew_record SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
