// Which CUDA this library is the runtime of. There is one library for 12, and one for 13.
#pragma once

extern const int runtime_major;
