clew_room(support USES base)
