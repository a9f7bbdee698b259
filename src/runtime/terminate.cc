// Takes the place of the C++ library's handler, whose demangler would be a tenth of the runtime. It is only linked
// where that library is private.
#include <cstdio>
#include <cstdlib>

namespace __gnu_cxx {

void __verbose_terminate_handler() {  // NOLINT(readability-identifier-naming)
  std::fputs("internal error (a bug in Kiln): an exception was not caught\n", stderr);
  std::abort();
}

}  // namespace __gnu_cxx
