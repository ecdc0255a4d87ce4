clew_room(trace USES unwind disasm symbols profile)
