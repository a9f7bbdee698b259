// Numbers of bytes as people write them.
#pragma once

#include <string>
#include <string_view>

namespace kiln {

/// "1500", "1.5GB" or "512MiB". KB, MB, GB and TB are powers of 1000; KiB, MiB, GiB, TiB and a bare K, M, G or T are
/// powers of 1024. Fails unless it is above zero.
double parse_size(std::string_view text);
/// "1.5 GiB".
std::string size_to_string(double bytes);

}  // namespace kiln
