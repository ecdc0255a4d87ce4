clew_room(formats USES profile io PACKAGES yajl expat)
