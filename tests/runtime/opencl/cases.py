"""A PyOpenCL script that prints what each case gave. It runs on any OpenCL 1.2 platform."""

import json
import threading
import time
import warnings

import numpy as np
import pyopencl as cl

SOURCE = """
kernel void scale(global float *y, global const float *x, float by, int n) {
    int i = get_global_id(0);
    if (i < n) y[i] = FACTOR * by * x[i];
}
kernel void shape(global int *out) {
    if (get_global_id(0) == get_global_offset(0) && get_global_id(1) == get_global_offset(1)) {
        out[0] = get_work_dim(); out[1] = get_global_id(0); out[2] = get_global_id(1);
        out[3] = get_local_size(0); out[4] = get_local_size(1); out[5] = get_num_groups(0);
    }
}
kernel __attribute__((reqd_work_group_size(64, 1, 1)))
void mirror(global int *data, local int *a, local int *b) {
    local int own[64];
    int i = get_local_id(0);
    own[i] = data[i]; a[i] = 100 * data[i]; b[i] = 10000 * data[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    data[i] = own[63 - i] + a[63 - i] + b[63 - i];
}
"""
context = cl.create_some_context(interactive=False)
(device,) = context.devices
queue = cl.CommandQueue(context, properties=cl.command_queue_properties.PROFILING_ENABLE)
program = cl.Program(context, SOURCE).build("-D FACTOR=2 -cl-kernel-arg-info")
flags = cl.mem_flags
results = {}


def case(function):
    try:
        results[function.__name__] = function()
    except cl.Error as error:
        results[function.__name__] = cl.status_code.to_string(error.code)


def holding(values, dtype=np.int32, more=0):
    return cl.Buffer(context, flags.COPY_HOST_PTR | more, hostbuf=np.array(values, dtype))


def contents(buffer, dtype=np.int32):
    result = np.empty(buffer.size // 4, dtype)
    cl.enqueue_copy(queue, result, buffer)
    return result.tolist()


def scaled(built, size=(4,), group=None):
    y = holding([0] * 4, np.float32)
    cl.Kernel(built, "scale")(
        queue, size, group, y, holding(range(4), np.float32), np.float32(3), np.int32(3)
    )
    return contents(y, np.float32)


@case
def launch():
    return scaled(program)


@case
def offsets():
    out = holding([0] * 6)
    cl.Kernel(program, "shape")(queue, (12, 4), (4, 2), out, global_offset=(5, 7))
    return contents(out)


@case
def chosen_group():
    out, kernel, chosen = holding([0] * 6), cl.Kernel(program, "shape"), []
    for size in (4096,), (1920,), (1021,), (16, 512):
        kernel(queue, size, None, out)
        chosen.append(contents(out)[3:5])
    return chosen


@case
def local_arguments():
    data = holding(range(64))
    cl.Kernel(program, "mirror")(queue, (64,), (64,), data, cl.LocalMemory(256), cl.LocalMemory(256))
    return contents(data) == [10101 * value for value in range(63, -1, -1)]


@case
def argument_info():
    kernel, info = cl.Kernel(program, "scale"), cl.kernel_arg_info
    names = info.NAME, info.TYPE_NAME, info.TYPE_QUALIFIER, info.ADDRESS_QUALIFIER
    return [[kernel.get_arg_info(index, name) for name in names] for index in (1, 2)]


@case
def binary():
    return scaled(cl.Program(context, [device], program.binaries).build())


@case
def linked():
    header = cl.Program(context, "float twice(float x);")
    main = '#include "t/twice.h"\n' + SOURCE.replace("FACTOR * by", "twice(by)")
    with warnings.catch_warnings(action="ignore"):
        objects = [
            cl.Program(context, main).compile(headers=[("t/twice.h", header)]),
            cl.Program(context, "float twice(float x) { return N * x; }").compile("-DN=2"),
        ]
    return scaled(cl.link_program(context, objects))


@case
def build_log():
    try:
        cl.Program(context, "kernel void k() {\n  missing = 1;\n}").build()
    except cl.Error as error:
        return [cl.status_code.to_string(error.code), ":2:3" in str(error), "'missing'" in str(error)]


@case
def sub_buffer():
    step = device.mem_base_addr_align // 8
    whole = holding([0] * (step // 2))
    cl.enqueue_fill_buffer(queue, whole.get_sub_region(step, 16), np.int32(7), 4, 8)
    return contents(whole)[step // 4 :][:4]


@case
def maps():
    buffer = holding(range(6))
    view, _ = cl.enqueue_map_buffer(queue, buffer, cl.map_flags.READ | cl.map_flags.WRITE, 8, 2, np.int32)
    view *= 10
    count = buffer.map_count
    view.base.release(queue)
    return [count, contents(buffer)]


@case
def host_pointer():
    host = np.zeros(4, np.int32)
    buffer = cl.Buffer(context, flags.USE_HOST_PTR, hostbuf=host)
    cl.enqueue_fill_buffer(queue, buffer, np.int32(5), 0, 16)
    view, _ = cl.enqueue_map_buffer(queue, buffer, cl.map_flags.READ, 0, 4, np.int32)
    return [view.ctypes.data == host.ctypes.data, host.tolist()]


@case
def rectangles():
    cube, other, out = holding(range(64)), holding([0] * 64), np.zeros((2, 2, 2), np.int32)
    sides = {
        "src_origin": (4, 1, 2),
        "dst_origin": (0, 2, 0),
        "src_pitches": (16, 64),
        "dst_pitches": (16, 64),
    }
    cl.enqueue_copy(queue, other, cube, region=(8, 2, 2), **sides)
    sides = {"buffer_origin": (0, 2, 0), "host_origin": (0, 0, 0), "buffer_pitches": (16, 64)}
    cl.enqueue_copy(queue, out, other, region=(8, 2, 2), **sides)
    return out.ravel().tolist()


@case
def user_event_and_callback():
    buffer, gate, seen = holding([1]), cl.UserEvent(context), []
    fill = cl.enqueue_fill_buffer(queue, buffer, np.int32(2), 0, 4, wait_for=[gate])
    called = threading.Event()
    fill.set_callback(
        cl.command_execution_status.COMPLETE, lambda status: (seen.append(status), called.set())
    )
    was_held = fill.command_execution_status > 0
    threading.Thread(target=lambda: (time.sleep(0.05), gate.set_status(0))).start()
    value = contents(buffer)
    called.wait(10)
    return [was_held, value, seen]


@case
def failed_user_event():
    gate, own = cl.UserEvent(context), cl.CommandQueue(context)
    marker = cl.enqueue_marker(own, wait_for=[gate])
    gate.set_status(-1)
    marker.wait()


@case
def event_times():
    event = cl.Kernel(program, "shape")(queue, (64,), None, holding([0] * 6))
    event.wait()
    times = event.profile
    return times.queued <= times.submit <= times.start < times.end


def unset_argument():
    cl.enqueue_nd_range_kernel(queue, cl.Kernel(program, "scale"), (4,), None)


def overlap():
    buffer = holding(range(8))
    cl.enqueue_copy(queue, buffer, buffer, byte_count=16, dst_offset=8)


def mirror(group, local_bytes):
    sizes = [cl.LocalMemory(local_bytes)] * 2
    cl.Kernel(program, "mirror")(queue, (64,), (group,), holding(range(64)), *sizes)


for name, mistake in {
    "ragged_range": lambda: scaled(program, (10,), (4,)),
    "huge_group": lambda: scaled(program, (1 << 14,), (1 << 14,)),
    "required_group": lambda: mirror(32, 256),
    "too_much_local_memory": lambda: mirror(64, device.local_mem_size),
    "unset_argument": unset_argument,
    "argument_size": lambda: cl.Kernel(program, "scale").set_arg(2, np.float64(1)),
    "argument_index": lambda: cl.Kernel(program, "scale").set_arg(4, np.float32(1)),
    "kernel_name": lambda: cl.Kernel(program, "nothing"),
    "build_option": lambda: cl.Program(context, SOURCE).build("-cl-nonsense"),
    "bad_binary": lambda: cl.Program(context, [device], [b"\x7fELF"]),
    "empty_buffer": lambda: cl.Buffer(context, flags.READ_WRITE, 0),
    "rival_flags": lambda: cl.Buffer(context, flags.READ_ONLY | flags.WRITE_ONLY, 4),
    "read_past_end": lambda: cl.enqueue_copy(queue, np.empty(3, np.int32), holding([1, 2])),
    "host_access": lambda: contents(holding([1], more=flags.HOST_NO_ACCESS)),
    "overlap": overlap,
    "misaligned_sub_buffer": lambda: holding(range(64)).get_sub_region(4, 4),
    "no_profiling": lambda: cl.enqueue_marker(cl.CommandQueue(context)).profile.end,
    "other_context": lambda: cl.enqueue_copy(
        cl.CommandQueue(cl.Context([device])), np.empty(1), holding([1, 2])
    ),
}.items():
    mistake.__name__ = name
    case(mistake)

print(json.dumps(results))
