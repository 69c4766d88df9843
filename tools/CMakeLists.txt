add_subdirectory(fuse-schedule)
add_subdirectory(fuse-run)
