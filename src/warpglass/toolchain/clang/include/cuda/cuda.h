// Many programs include this header and use only the runtime. With clang there is no driver API.
#pragma once
#include "cuda_runtime.h"

#define CUDA_VERSION CUDART_VERSION
