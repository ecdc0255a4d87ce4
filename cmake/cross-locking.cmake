# The runtime with dl_iterate_phdr as its only look-up, as on 64-bit Bionic and glibc before 2.35.
set(CLEW_LIBC bionic CACHE STRING "")
