clew_room(io USES support)
