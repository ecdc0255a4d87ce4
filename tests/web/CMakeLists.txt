clew_unit_tests(clew_web)

add_test(NAME web_page COMMAND ${PROJECT_SOURCE_DIR}/src/web/page/tools run
                               ${CMAKE_CURRENT_SOURCE_DIR}/all.ts $<TARGET_FILE:stackclew>)
set_tests_properties(web_page PROPERTIES TIMEOUT 600)
