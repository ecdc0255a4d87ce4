clew_room(disasm USES unwind support LIBRARIES Zydis)
