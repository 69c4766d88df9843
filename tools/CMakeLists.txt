add_subdirectory(fuse-schedule)
