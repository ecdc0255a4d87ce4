cmake_minimum_required(VERSION 3.22)
project(stackclew VERSION 0.1.0 LANGUAGES C ASM
        DESCRIPTION "Profiler, stack unwinder and exception runtime for optimised programs")

option(CLEW_TOOLS "Build the stackclew command as well as the libraries" ${PROJECT_IS_TOP_LEVEL})
option(CLEW_INSTALL "Add rules to install and package" ${PROJECT_IS_TOP_LEVEL})
option(CLEW_TESTS "Build the tests and the benchmark programs" OFF)
option(CLEW_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(CLEW_FUZZ "Build the libFuzzer targets, with clang and CLEW_SANITIZE" OFF)

include(GNUInstallDirs)
include(cmake/settings.cmake)
include(cmake/rooms.cmake)

clew_add_folders(src base elf unwind library runtime)
if(CLEW_TOOLS)
  find_package(PkgConfig REQUIRED)
  clew_add_folders(src support io profile analysis symbols disasm annotate trace formats record tui web cli)
endif()

add_subdirectory(packaging)

if(CLEW_FUZZ)
  add_subdirectory(tests/fuzz)
elseif(CLEW_TESTS)
  enable_testing()
  include(cmake/testing.cmake)
  file(GLOB folders CONFIGURE_DEPENDS tests/*/CMakeLists.txt bench/*/CMakeLists.txt examples/CMakeLists.txt)
  list(TRANSFORM folders REPLACE "/CMakeLists.txt$" "")
  foreach(folder IN LISTS folders)
    add_subdirectory(${folder})
  endforeach()
endif()
