clew_room(analysis USES profile PACKAGES libpcre2-8)
