clew_room(io USES support PACKAGES zlib libzstd liblzma)
