// Which of an artifact's variants this machine can run.
#pragma once

#include <string_view>

#include "artifact/reader.h"

namespace kiln::artifact {

#if defined(__x86_64__)
inline constexpr std::string_view kHostArchitecture = "x86_64";
#elif defined(__aarch64__)
inline constexpr std::string_view kHostArchitecture = "aarch64";
#endif

/// The first variant that runs here. If none does, the error says what each needs and this machine lacks.
const Variant& variant_for_host(const Artifact& artifact);

}  // namespace kiln::artifact
