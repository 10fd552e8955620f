// Runs part of a case in a forked process.
#pragma once

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <iostream>

#include "test/support/suite.hpp"

namespace test {

/// The wait status of a child that exits with 0 if `body` returns true. An alarm turns a hang into a failure.
inline int status_of_a_child(const std::function<bool()>& body) {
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
  return child > 0 && waitpid(child, &status, 0) == child ? status : -1;
}

/// The signal that ends a child which runs `body`, or 0.
inline int signal_in_a_child(const std::function<void()>& body) {
  const int status = status_of_a_child([&] {
    prctl(PR_SET_DUMPABLE, 0);
    body();
    return true;
  });
  return WIFSIGNALED(status) ? WTERMSIG(status) : 0;
}

inline boost::test_tools::assertion_result holds_in_a_child(const std::function<bool()>& body) {
  const int status = status_of_a_child(body);
  boost::test_tools::assertion_result result(status == 0);
  result.message() << "the child's wait status is " << status;
  return result;
}

}  // namespace test
