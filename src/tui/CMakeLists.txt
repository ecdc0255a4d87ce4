clew_room(tui USES analysis annotate PACKAGES ncursesw)
