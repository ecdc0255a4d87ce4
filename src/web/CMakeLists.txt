clew_room(web USES analysis annotate PACKAGES libdeflate)

find_program(CLEW_CLANG clang REQUIRED)
find_program(CLEW_ESBUILD esbuild REQUIRED)
set(assets ${CMAKE_CURRENT_BINARY_DIR})

# The engine for the browser. None of the native build's flags apply to it.
set(CLEW_WASI_SYSROOT "" CACHE PATH "wasi-libc's folder, where clang does not find it by itself")
find_path(CLEW_XXHASH_FOLDER xxhash.h REQUIRED NO_CMAKE_FIND_ROOT_PATH)
set(wasm_target --target=wasm32-wasi)
if(CLEW_WASI_SYSROOT)
  list(APPEND wasm_target --sysroot=${CLEW_WASI_SYSROOT})
endif()
set(wasm_flags ${wasm_target} -O2 -mnontrapping-fptoint -msign-ext -msimd128 -idirafter ${CLEW_XXHASH_FOLDER})
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/src
     ../support/*.c ../profile/*.c ../analysis/*.c ../annotate/hits.c *.wasm.c look.c pack.c)
list(FILTER sources EXCLUDE REGEX "regex_pcre2")
set(objects)
foreach(source IN LISTS sources)
  string(MAKE_C_IDENTIFIER ${source} stem)
  set(object ${assets}/${stem}.o)
  set(warnings) # The native build has checked the rest.
  if(source MATCHES "\\.wasm\\.c$")
    set(warnings ${CLEW_WARNINGS} -Wno-missing-prototypes) # Only the script calls the exports.
  endif()
  add_custom_command(OUTPUT ${object} DEPENDS ${PROJECT_SOURCE_DIR}/src/${source} DEPFILE ${object}.d
    COMMENT "Building ${source} for the page" VERBATIM
    COMMAND ${CLEW_CLANG} ${wasm_flags} ${warnings} -std=gnu11 -D_GNU_SOURCE -DNDEBUG
            -I${PROJECT_SOURCE_DIR}/src -I${PROJECT_SOURCE_DIR}/include -MD -MF ${object}.d
            -c ${PROJECT_SOURCE_DIR}/src/${source} -o ${object})
  list(APPEND objects ${object})
endforeach()
# With the stack first in memory, overflowing it traps instead of damaging the data.
add_custom_command(OUTPUT engine.wasm DEPENDS ${objects} VERBATIM
  COMMAND ${CLEW_CLANG} ${wasm_target} -mexec-model=reactor
          -Wl,--strip-debug,--stack-first,-z,stack-size=1048576 ${objects} -o engine.wasm)

file(GLOB page_sources CONFIGURE_DEPENDS page/*.ts page/*.css page/styles/*.css page/tsconfig.json)
add_custom_command(OUTPUT page.js page.css DEPENDS ${page_sources} VERBATIM
  COMMAND ${CLEW_ESBUILD} page=${CMAKE_CURRENT_SOURCE_DIR}/page/main.ts
          page=${CMAKE_CURRENT_SOURCE_DIR}/page/style.css
          --bundle --minify --target=es2022 --log-level=warning --outdir=${assets})

target_sources(clew_web PRIVATE assets.S)
set_source_files_properties(assets.S PROPERTIES INCLUDE_DIRECTORIES ${assets}
  OBJECT_DEPENDS "${assets}/engine.wasm;${assets}/page.js;${assets}/page.css")
