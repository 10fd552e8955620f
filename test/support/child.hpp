// Runs part of a case in a forked process.
#pragma once

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <iostream>

#include "test/support/suite.hpp"

namespace test {

/// Whether `body` returns true in a child. An alarm turns a hang into a failure.
inline boost::test_tools::assertion_result holds_in_a_child(const std::function<bool()>& body) {
  const pid_t child = fork();
  if (child == 0) {
    // Boost's handlers would go on to the next case.
    for (const int signal : {SIGALRM, SIGABRT, SIGBUS, SIGFPE, SIGSEGV}) std::signal(signal, SIG_DFL);
    alarm(120);
    try {
      std::_Exit(body() ? 0 : 1);
    } catch (const std::exception& error) {
      std::cerr << "the child threw: " << error.what() << '\n';
    }
    std::_Exit(2);
  }
  int status = -1;
  boost::test_tools::assertion_result result(child > 0 && waitpid(child, &status, 0) == child && status == 0);
  result.message() << "the child's wait status is " << status;
  return result;
}

}  // namespace test
