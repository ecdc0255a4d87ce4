clew_room(symbols USES elf io PACKAGES libisal liblzma libzstd LIBRARIES iberty ${CMAKE_DL_LIBS})
