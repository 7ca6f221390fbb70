// Adds two vectors. Its argument picks a mistake.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <string.h>

enum { N = 2000 };
static const char *source =
    "kernel void add(global const float *a, global float *b, int n) {\n"
    "    int i = get_global_id(0);\n"
    "    if (i < n) b[i] += a[i];\n"
    "}\n";

static void on_error(const char *text, const void *info, size_t size, void *data) { puts("told"); }
static void on_free(cl_mem buffer, void *name) { printf("freed %s\n", (char *)name); }
static void on_end(cl_event event, cl_int status, void *data) {
    cl_command_type type;
    clGetEventInfo(event, CL_EVENT_COMMAND_TYPE, sizeof type, &type, NULL);
    printf("ended %d %x\n", status, type);
}

int main(int argc, char **argv) {
    const char *mistake = argc > 1 ? argv[1] : "";
    static float a[N], b[N];
    for (int i = 0; i < N; i++) a[i] = i, b[i] = 2 * i;
    cl_platform_id platform;
    cl_device_id device;
    clGetPlatformIDs(1, &platform, NULL);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_GPU, 1, &device, NULL);
    cl_context context = clCreateContext(NULL, 1, &device, on_error, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, NULL);
    cl_mem x = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof a, a, NULL);
    cl_mem y = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof b, b, NULL);
    clSetMemObjectDestructorCallback(x, on_free, "second");
    clSetMemObjectDestructorCallback(x, on_free, "first");
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    clBuildProgram(program, 0, NULL, strcmp(mistake, "build") ? "" : "-Dn=1", NULL, NULL);
    cl_kernel kernel = clCreateKernel(program, "add", NULL);
    int n = strcmp(mistake, "overrun") ? N : 2048;
    clSetKernelArg(kernel, 0, sizeof x, &x);
    clSetKernelArg(kernel, 1, sizeof y, &y);
    clSetKernelArg(kernel, 2, sizeof n, &n);

    size_t size = 2048, group = 256;
    cl_event gate = clCreateUserEvent(context, NULL), event = NULL;
    clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &size, &group, 1, &gate, &event);
    clSetEventCallback(event, CL_COMPLETE, on_end, NULL);
    clReleaseMemObject(x);  // The command still holds it.
    puts("released");
    if (strcmp(mistake, "deadlock")) clSetUserEventStatus(gate, CL_COMPLETE);
    printf("read %d\n", clEnqueueReadBuffer(queue, y, CL_TRUE, 0, sizeof b, b, 0, NULL, NULL));
    printf("stale %d\n", clRetainMemObject(x));

    cl_ulong start = 0, end = 0;
    clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL);
    clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL);
    printf("last %g\nnanoseconds %lu\n", b[N - 1], end - start);
    clReleaseMemObject(y);
}
