kernel void add(global const float *a, global const float *b, global float *sum, int n) {
    int i = get_global_id(0);
    if (i < n)
        sum[i] = a[i] + b[i];
}

#define CHAIN(name, type) \
    kernel void name(global type *data, float by) { \
        type x = data[get_global_id(0)]; \
        _Pragma("unroll") for (int step = 0; step < 400; ++step) x = x * by + x; \
        data[get_global_id(0)] = x; \
    }
CHAIN(chain, float)
CHAIN(chain4, float4)

kernel void strided(global int *out, int stride) {
    volatile local int words[4096];
    int sum = 0;
#pragma unroll
    for (int step = 0; step < 32; ++step) sum += words[get_local_id(0) * stride + step];
    out[get_local_id(0)] = sum;
}

kernel void wander(global int *out, global const int *in) {
    int i = get_global_id(0), total = 0;
    for (int outer = 0; outer < in[i] % 5; ++outer) {
        if (in[outer] & i & 1) continue;
        for (int inner = outer; inner < 9; ++inner) {
            if (in[inner + i] % 7 == 0) break;
            if (in[inner] > in[i]) total += in[inner + 1];
            else out[256 + i] ^= inner;
        }
        if (total > 150) return;
    }
    out[i] = total;
}

// The compiler puts the indexed write in one bundle with reads of what it may write.
kernel void table(global int *out, global const int *in) {
    int i = get_global_id(0), own[32];
    for (int k = 0; k < 32; ++k) own[k] = in[k + i];
    own[in[i] & 7] = -1;
    out[i] = own[in[i + 1] & 7];
    // Left to itself, it also gets the address wrong for a choice between two elements.
    if (in[i + 2] & 1) out[256 + i] = in[i + 3] & 1 ? own[0] : own[1];
}

kernel void component(global int *out, global const int *in) {
    int i = get_global_id(0);
    int4 row = vload4(i, in);
    row[i & 3] = -1;
    out[i] = row[in[i] & 3];
}

kernel void overrun(global int *out, int count) {
    int own[20];
    for (int k = 0; k < count; ++k) own[k] = out[k & 3];
    out[0] = own[out[1]];
}

constant short steps[] = {-3, 5};
constant char word[] = "a\n\"\377";
kernel void narrow(global char *bytes, global short *shorts, global int2 *pairs, char by) {
    int i = get_global_id(0);
    bytes[i] = word[i] + by;
    shorts[i] = steps[i & 1] * by;
    pairs[i] = (int2)(i, by);
}

// Left to itself, the compiler divides these as if they were small.
kernel void remainders(global uint *out, global const char *in) {
    int i = get_global_id(0);
    out[i] = (uint)(in[i] >> (i & 1)) % ((uint)in[2] | 1);
}

kernel void tickets(global int *counter, global int *mine) {
    local int own;
    own = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    mine[atomic_inc(counter)] = 1 + (atomic_cmpxchg(&own, 0, 1) == 0);
}

// The back end leaves a kernel unfinished if it ends inside a clause.
kernel void ends_at_barrier(global int *out) {
    if (get_global_id(0) & 1) out[get_global_id(0)] += 7;
    barrier(CLK_LOCAL_MEM_FENCE);
}

kernel void racy(global int *out) {
    local int seen[128];
    seen[get_local_id(0)] = out[0];
    out[1 + get_local_id(0)] = seen[127 - get_local_id(0)];
}
