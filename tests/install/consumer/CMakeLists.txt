cmake_minimum_required(VERSION 3.22)
project(consumer C CXX)

if(STACKCLEW_URL)
  include(FetchContent)
  FetchContent_Declare(stackclew GIT_REPOSITORY ${STACKCLEW_URL} GIT_TAG main)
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
