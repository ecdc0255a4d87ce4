clew_room(profile USES support LIBRARIES m)
