clew_room(trace USES unwind symbols profile)
