clew_room(tui USES analysis PACKAGES ncursesw)
