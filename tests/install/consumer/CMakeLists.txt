cmake_minimum_required(VERSION 3.22)
project(consumer C CXX)

if(STACKCLEW_SOURCE)
  include(FetchContent)
  FetchContent_Declare(stackclew SOURCE_DIR ${STACKCLEW_SOURCE})
  FetchContent_MakeAvailable(stackclew)
else()
  find_package(stackclew 0.1 REQUIRED)
endif()

# As some distributions link by default.
add_link_options(LINKER:--as-needed)

foreach(kind IN ITEMS "" -static)
  add_executable(uses_library${kind} uses_library.c)
  target_link_libraries(uses_library${kind} PRIVATE stackclew::stackclew${kind})
  add_executable(uses_runtime${kind} uses_runtime.cc)
  target_link_libraries(uses_runtime${kind} PRIVATE stackclew::unwind${kind})
endforeach()
