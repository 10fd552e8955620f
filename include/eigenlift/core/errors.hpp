// The exceptions that eigenlift throws, in every build type.
#pragma once

#include <stdexcept>

namespace eigenlift {

/// The base of all of eigenlift's exceptions.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Sizes that do not fit the operation, or each other.
class ShapeError : public Error {
 public:
  using Error::Error;
};

/// A value that the operation does not take, such as a negative p or an unknown name.
class ArgumentError : public Error {
 public:
  using Error::Error;
};

/// A solver met non-finite input, a matrix that is not positive definite, a zero pivot or no convergence.
class NumericalError : public Error {
 public:
  using Error::Error;
};

/// The request exceeds the context's memory limit, the free memory, or 64 bits.
class OutOfMemory : public Error {
 public:
  using Error::Error;
};

/// A GPU was required and none is usable, or a CUDA call failed.
class DeviceError : public Error {
 public:
  using Error::Error;
};

/// An operation had to run on the host under a strict context.
class HostFallback : public Error {
 public:
  using Error::Error;
};

}  // namespace eigenlift
