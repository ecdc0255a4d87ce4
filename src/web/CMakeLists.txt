clew_room(web USES analysis annotate PACKAGES libdeflate)

find_program(CLEW_CLANG clang REQUIRED)
find_program(CLEW_ESBUILD esbuild REQUIRED)
set(assets ${CMAKE_CURRENT_BINARY_DIR})

# The engine for the browser. None of the native build's flags apply to it.
set(wasm_flags --target=wasm32-wasi -O2 -mnontrapping-fptoint -msign-ext -msimd128)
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
  COMMAND ${CLEW_CLANG} --target=wasm32-wasi -mexec-model=reactor
          -Wl,--strip-debug,--stack-first,-z,stack-size=1048576 ${objects} -o engine.wasm)

file(GLOB page_sources CONFIGURE_DEPENDS page/*.ts page/*.css page/styles/*.css page/tsconfig.json)
add_custom_command(OUTPUT page.js page.css DEPENDS ${page_sources} VERBATIM
  COMMAND ${CLEW_ESBUILD} page=${CMAKE_CURRENT_SOURCE_DIR}/page/main.ts
          page=${CMAKE_CURRENT_SOURCE_DIR}/page/style.css
          --bundle --minify --target=es2022 --log-level=warning --outdir=${assets})

target_sources(clew_web PRIVATE assets.S)
set_source_files_properties(assets.S PROPERTIES INCLUDE_DIRECTORIES ${assets}
  OBJECT_DEPENDS "${assets}/engine.wasm;${assets}/page.js;${assets}/page.css")
