// The build compiles this for each version, so that most of the front is compiled only once.
#include "standin/cudart/major.h"

const int runtime_major = RUNTIME_MAJOR;
