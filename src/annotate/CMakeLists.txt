clew_room(annotate USES profile symbols disasm)
