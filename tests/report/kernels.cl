// As in kernels.cu, for AMD's boards.
kernel void add(global const float *a, global const float *b, global float *c, int n) {
    int i = get_global_id(0);
    if (i < n)
        c[i] = a[i] + b[i];
}

kernel void paths(global int *out, int rounds) {
    int lane = get_local_id(0), x = lane;
    if (lane >= 8) {
#pragma unroll 1
        for (int round = 0; round < rounds; ++round)
            x = x * x + out[1024 + round];
    }
    out[512 + lane] = x;
}

kernel void strided(global const float *in, global float *out, int stride) {
    local float tile[2048];
    uint item = get_local_id(0);
    tile[item * stride % 2048] = in[3 * item];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = tile[item];
}

kernel void chains(global float *x, int rounds) {
    int i = get_global_id(0);
    float a = x[i], b = a + 1, c = a + 2, d = a + 3;
    for (int round = 0; round < rounds; ++round) {
        a = a * a + 0.25f, b = b * b + 0.25f, c = c * c + 0.25f, d = d * d + 0.25f;
    }
    x[i] = a + b + c + d;
}
