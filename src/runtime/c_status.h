// How the functions of kiln.h fail.
#pragma once

#include <kiln.h>

#include <new>

#include "support/error.h"

// The runtime's library exports these for the compiler's alone.
/// Sets what kiln_last_error gives, and returns `status`.
extern "C" kiln_status kiln_private_report(kiln_status status, const char* message);
/// Calls `visit` with the path of each plug-in that is loaded, while it gives KILN_OK.
extern "C" kiln_status kiln_private_visit_plugins(kiln_status (*visit)(const char* path));

namespace kiln::runtime {

/// Runs `action`, and turns what it throws into a status.
kiln_status attempt(const auto& action) {
  try {
    action();
    return KILN_OK;
  } catch (const Error& error) {
    return kiln_private_report(error.kind() == Error::Kind::kUnsupported ? KILN_UNSUPPORTED : KILN_BAD_INPUT,
                               error.what());
  } catch (const std::bad_alloc&) {
    return kiln_private_report(KILN_BAD_INPUT, "out of memory");
  } catch (const std::exception& error) {
    return kiln_private_report(KILN_INTERNAL_ERROR, error.what());
  }
}

template <typename T>
T* require(T* argument, const char* name) {
  if (argument == nullptr) fail("the argument \"", name, "\" is NULL");
  return argument;
}

}  // namespace kiln::runtime
