clew_room(io USES support PACKAGES zlib libisal libzstd liblzma liblz4)

# http.c loads libcurl when it is needed, by the name that linking would have recorded.
find_package(CURL 7.66 REQUIRED)
execute_process(COMMAND ${CMAKE_OBJDUMP} -p ${CURL_LIBRARIES} OUTPUT_VARIABLE headers COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCH "SONAME +([^\n]+)" soname "${headers}")
set_source_files_properties(http.c PROPERTIES COMPILE_DEFINITIONS CLEW_CURL_SONAME="${CMAKE_MATCH_1}"
                                              INCLUDE_DIRECTORIES "${CURL_INCLUDE_DIRS}")
