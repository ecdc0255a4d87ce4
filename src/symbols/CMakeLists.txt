clew_room(symbols USES elf io PACKAGES libdeflate liblzma libzstd zlib LIBRARIES iberty ${CMAKE_DL_LIBS})
