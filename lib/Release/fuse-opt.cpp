// The released fuse-opt. Its body is in the compiler's library.

extern "C" int fuseOptMain(int argc, char **argv);

int main(int argc, char **argv) { return fuseOptMain(argc, argv); }
