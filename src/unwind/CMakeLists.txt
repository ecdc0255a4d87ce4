clew_room(unwind FREESTANDING USES elf)
