// For `check`: clang calls this where an index is outside its array's declared bounds, even inside a struct.
// The checker knows this address. With no lines of its own, the read gets that of the index.
__attribute__((always_inline, nodebug)) void __ubsan_handle_out_of_bounds_minimal(void) {
    *(volatile __global char *)(0xF4ul << 32);
}
