"""OpenCL C, CUDA and HIP through the clang in the ziglang wheel, with headers of our own."""
