// Flags, help and error reporting for the tools that are free of LLVM.

#ifndef MLIR_FUSE_TOOLS_COMMANDLINE_H
#define MLIR_FUSE_TOOLS_COMMANDLINE_H

#include "mlir-fuse/Executable/Error.h"

#include <algorithm>
#include <csignal>
#include <iomanip>
#include <iostream>
#include <span>
#include <string_view>
#include <vector>

/// A flag's action: a statement on the members of `settings`, given `value`.
#define FUSE_SET(statement)                                                    \
  [](auto &settings, const std::string &value) { settings.statement; }

namespace mlir_fuse {

inline Error misuse(const std::string &message) {
  return {ErrorCode::InvalidArgument, message + " (see --help)"};
}

template <typename Settings>
struct Flag {
  std::string_view name;
  /// What its value is called; empty if it takes none.
  std::string_view value;
  std::string_view help;
  void (*apply)(Settings &, const std::string &);
};

/// A tool that takes flags, `--help`, `--version` and the path of one program.
template <typename Settings>
struct Tool {
  std::string_view name;
  /// What `--help` prints between the tool's name and the flags.
  std::string_view usage;
  std::span<const Flag<Settings>> flags;
  Status (*run)(const std::string &program, Settings &settings);
  /// Where a second path goes, if the tool takes one.
  std::string Settings::*secondPath = nullptr;

  /// Returns the exit status.
  int main(int argc, char **argv) const {
    // A closed pipe or a limit on file size is then an error from write().
    std::signal(SIGPIPE, SIG_IGN);
    std::signal(SIGXFSZ, SIG_IGN);
    std::string message;
    try {
      Status status = parseAndRun({argv + 1, argv + argc});
      if (!status.failed() && std::cout.flush())
        return 0;
      message = status.failed() ? status.getError().message
                                : "cannot write to standard output";
    } catch (const std::bad_alloc &) {
      message = "out of memory on the host";
    }
    std::cerr << name << ": error: " << message << "\n";
    return 1;
  }

  void printHelp() const {
    std::cout << "usage: " << name << " " << usage << "\n\n" << std::left;
    for (const Flag<Settings> &flag : flags)
      std::cout << "  " << std::setw(17)
                << std::string(flag.name) + " " + std::string(flag.value)
                << flag.help << "\n";
    std::cout << "  --version        print the version\n"
                 "  --help           print this\n";
  }

  Status parseAndRun(const std::vector<std::string> &words) const {
    Settings settings;
    std::vector<std::string> programs;
    for (auto word = words.begin(); word != words.end(); ++word) {
      if (*word == "--help" || *word == "-h") {
        printHelp();
        return {};
      }
      if (*word == "--version") {
        std::cout << name << " " MLIR_FUSE_VERSION "\n";
        return {};
      }
      if (word->size() < 2 || word->front() != '-') {
        programs.push_back(*word);
        continue;
      }
      size_t equals = word->find('=');
      std::string key = word->substr(0, equals), value;
      auto flag = std::ranges::find(flags, key, &Flag<Settings>::name);
      if (flag == flags.end())
        return misuse("unknown option '" + key + "'");
      if (equals != std::string::npos)
        value = word->substr(equals + 1);
      else if (!flag->value.empty() && word + 1 != words.end())
        value = *++word;
      if (value.empty() != flag->value.empty())
        return misuse(key + (value.empty() ? " needs a" : " takes no") +
                      " value");
      flag->apply(settings, value);
    }
    if (secondPath && programs.size() == 2) {
      settings.*secondPath = programs.back();
      programs.pop_back();
    }
    if (programs.size() != 1)
      return misuse((secondPath ? "expected two files, got "
                                : "expected one program, got ") +
                    std::to_string(programs.size()));
    return run(programs.front(), settings);
  }
};

} // namespace mlir_fuse

#endif // MLIR_FUSE_TOOLS_COMMANDLINE_H
