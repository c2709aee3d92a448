#pragma once

#include <stdexcept>

namespace hone {

/// The user asked for something that cannot be done. The message is one line that names the cause.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A NaN or an infinity appeared. The message says where.
class NumericError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace hone
