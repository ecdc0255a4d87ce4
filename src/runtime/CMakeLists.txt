include(CheckSymbolExists)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|amd64|AMD64)$")
  set(arch x86_64)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  set(arch aarch64)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^arm")
  set(arch arm)
else()
  message(WARNING "libstackclew-unwind is not available for ${CMAKE_SYSTEM_PROCESSOR}")
  return()
endif()

set(CLEW_LIBC "" CACHE STRING "The runtime's C library: glibc, musl or bionic (default: the compiler's)")
if(NOT CLEW_LIBC)
  check_symbol_exists(__GLIBC__ features.h CLEW_HAS_GLIBC)
  if(ANDROID)
    set(CLEW_LIBC bionic)
  elseif(CLEW_HAS_GLIBC)
    set(CLEW_LIBC glibc)
  else()
    set(CLEW_LIBC musl)
  endif()
endif()
string(TOUPPER CLEW_LIBC_${CLEW_LIBC} libc_macro)

# The runtime may need nothing but libc. So it has its own build of the core, and never the sanitizers.
set_directory_properties(PROPERTIES COMPILE_OPTIONS "" LINK_OPTIONS "")
if(arch STREQUAL arm)
  file(GLOB format CONFIGURE_DEPENDS ehabi/*.c ../unwind/ehabi_*.c ../disasm/arm.c ../disasm/thumb.c)
else()
  file(GLOB format CONFIGURE_DEPENDS dwarf/*.c ../unwind/cfi_program.c ../unwind/cfi_table.c)
endif()
string(REPLACE x86_64 x86 core_arch ${arch})
file(GLOB sources CONFIGURE_DEPENDS *.c)
# With memo.c first, the first memos too are in the page that the loader has written already.
add_library(clew_runtime OBJECT
  memo.c ${sources} ${format} arch/${arch}.S libc/${CLEW_LIBC}.c ../elf/elf.c ../unwind/arch_${core_arch}.c
  ../unwind/cfi_records.c ../unwind/expression.c ../unwind/row.c ../unwind/step.c)
target_compile_definitions(clew_runtime PRIVATE ${libc_macro})
target_compile_options(clew_runtime PRIVATE "$<$<COMPILE_LANGUAGE:C>:${CLEW_WARNINGS}>" -O2
  -fasynchronous-unwind-tables -fno-stack-protector -fno-semantic-interposition -ffunction-sections
  -fno-lto # The archive's member must be machine code, or a program would take libgcc's instead.
  -fno-tree-slp-vectorize) # A wide load of fields that were just stored one by one stalls.
if(arch STREQUAL aarch64)
  target_compile_options(clew_runtime PRIVATE -mbranch-protection=standard -mno-outline-atomics)
elseif(arch STREQUAL arm AND CMAKE_C_COMPILER_ID STREQUAL GNU)
  # These pop into the processor's VFP registers, which an epilogue must not undo.
  set_source_files_properties(ehabi/context.c ehabi/machine.c ehabi/personality.c
                              PROPERTIES COMPILE_OPTIONS -mgeneral-regs-only)
endif()

set(versions ${CMAKE_CURRENT_BINARY_DIR}/symbols.map)
add_custom_command(OUTPUT ${versions} DEPENDS symbols.map.in VERBATIM
  COMMAND ${CMAKE_C_COMPILER} "$<$<BOOL:${CMAKE_C_COMPILER_TARGET}>:--target=${CMAKE_C_COMPILER_TARGET}>"
          -E -P -x c ${CMAKE_CURRENT_SOURCE_DIR}/symbols.map.in -o ${versions} COMMAND_EXPAND_LISTS)

# Debian's start files would turn BTI off. Without them, it cannot tell libc when it is unloaded, so it stays.
# Bound at load time, because binding lazily in a signal handler can lock. Fewer segments load sooner.
add_library(stackclew-unwind SHARED $<TARGET_OBJECTS:clew_runtime> ${versions})
target_link_libraries(stackclew-unwind PRIVATE ${CMAKE_DL_LIBS})
target_link_options(stackclew-unwind PRIVATE -nostartfiles -static-libgcc -pthread
  LINKER:--version-script=${versions},-z,now,-z,nodelete,-z,defs,-z,noseparate-code,--gc-sections,--as-needed
  LINKER:-Bsymbolic-functions,--eh-frame-hdr,--exclude-libs,ALL)
set_target_properties(stackclew-unwind PROPERTIES LINK_DEPENDS ${versions} SOVERSION 0
                                                  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# The archive has one member, so that a program never gets half of it and half of libgcc_eh.a.
set(member ${CMAKE_CURRENT_BINARY_DIR}/stackclew-unwind.o)
add_custom_command(OUTPUT ${member} DEPENDS $<TARGET_OBJECTS:clew_runtime> COMMAND_EXPAND_LISTS VERBATIM
  COMMAND ${CMAKE_LINKER} -r -o ${member} $<TARGET_OBJECTS:clew_runtime>
  COMMAND ${CMAKE_OBJCOPY} --wildcard --localize-symbol=!clew_backtrace* --localize-symbol=!clew_print_backtrace
          --localize-symbol=!clew_refresh_modules --localize-symbol=clew_* ${member})
add_library(stackclew-unwind-static STATIC ${member})
add_dependencies(stackclew-unwind-static clew_runtime)
set_target_properties(stackclew-unwind-static PROPERTIES OUTPUT_NAME stackclew-unwind LINKER_LANGUAGE C
                                                         ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

foreach(target stackclew-unwind stackclew-unwind-static)
  target_include_directories(${target} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
endforeach()
