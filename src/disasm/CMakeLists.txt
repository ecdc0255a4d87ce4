clew_room(disasm USES unwind support LIBRARIES Zydis ${CMAKE_DL_LIBS})
