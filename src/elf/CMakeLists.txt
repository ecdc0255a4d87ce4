clew_room(elf FREESTANDING USES base)
