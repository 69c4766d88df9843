// The released fuse-lsp-server. Its body is in the compiler's library.

extern "C" int fuseLspServerMain(int argc, char **argv);

int main(int argc, char **argv) { return fuseLspServerMain(argc, argv); }
