add_library(clew_base INTERFACE)
