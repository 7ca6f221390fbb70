"""Streams, events and host callbacks."""

from warpglass.errors import Unsupported
from warpglass.runtime.cudart.calls import Int, Unsigned, call
from warpglass.runtime.cudart.context import PER_THREAD_STREAM, Context, Event
from warpglass.runtime.cudart.order import NO_WORK, Busy, invalidate
from warpglass.runtime.cudart.status import Refusal, Status, require
from warpglass.runtime.cudart.work import Does, Stream, Work

_LEAST_PRIORITY, _GREATEST_PRIORITY = 0, -5
_EXTERNAL = 1  # A record or a wait that becomes a node of its own when it is captured.
_NON_BLOCKING = 1
_EVENT_FLAGS, _DISABLE_TIMING, _INTERPROCESS = 0b111, 0b10, 0b100
_EVENT_RESOLUTION_SECONDS = 0.5e-6


@call("cudaStreamCreateWithPriority")
def stream_create_with_priority(cuda: Context, out: int, flags: Unsigned, priority: Int) -> None:
    require(flags <= _NON_BLOCKING)
    handle = next(cuda.handles)
    cuda.process.put(out, "Q", handle)
    cuda.state.streams[handle] = Stream(flags, min(max(priority, _GREATEST_PRIORITY), _LEAST_PRIORITY))


@call("cudaStreamCreateWithFlags")
def stream_create_with_flags(cuda: Context, out: int, flags: Unsigned) -> None:
    stream_create_with_priority(cuda, out, flags, 0)


@call("cudaStreamCreate")
def stream_create(cuda: Context, out: int) -> None:
    stream_create_with_priority(cuda, out, 0, 0)


@call("cudaStreamDestroy")
def stream_destroy(cuda: Context, stream: int) -> None:
    cuda.stream(stream)
    require(stream > PER_THREAD_STREAM, Status.INVALID_RESOURCE_HANDLE)
    del cuda.state.streams[stream]


@call("cudaStreamSynchronize")
def stream_synchronize(cuda: Context, stream: int) -> None:
    cuda.order.wait_for(cuda.stream(stream))


@call("cudaStreamQuery")
def stream_query(cuda: Context, handle: int) -> Status:
    stream = cuda.stream(handle)
    cuda.order.check_uncaptured(stream)
    return Status.NOT_READY if cuda.order.holds(stream) else Status.SUCCESS


@call("cudaDeviceGetStreamPriorityRange")
def get_stream_priority_range(cuda: Context, least_out: int, greatest_out: int) -> None:
    for out, value in ((least_out, _LEAST_PRIORITY), (greatest_out, _GREATEST_PRIORITY)):
        if out:
            cuda.process.put(out, "i", value)


@call("cudaStreamGetPriority")
def stream_get_priority(cuda: Context, stream: int, out: int) -> None:
    cuda.process.put(out, "i", cuda.stream(stream).priority)


@call("cudaStreamGetFlags")
def stream_get_flags(cuda: Context, stream: int, out: int) -> None:
    cuda.process.put(out, "I", cuda.stream(stream).flags)


@call("cudaStreamGetId")
def stream_get_id(cuda: Context, stream: int, out: int) -> None:
    cuda.stream(stream)
    cuda.process.put(out, "Q", stream)


@call("cudaStreamGetDevice")
def stream_get_device(cuda: Context, stream: int, out: int) -> None:
    cuda.stream(stream)
    cuda.process.put(out, "i", 0)


@call("cudaStreamAddCallback", needs_device=False)
def stream_add_callback(cuda: Context, handle: int, function: int, data: int, flags: Unsigned) -> None:
    stream = cuda.stream(handle)
    require(function and not flags)
    cuda.order.check_uncaptured(stream)
    enter = cuda.process.invoke if cuda.order.holds(stream) else cuda.process.call_back
    cuda.order.submit(stream, Work(Does.HOST, lambda: enter(function, handle, cuda.state.fault or 0, data)))


@call("cudaLaunchHostFunc", "cudaLaunchHostFunc_v2")
def launch_host_func(cuda: Context, handle: int, function: int, data: int) -> None:
    stream, work = cuda.stream(handle), calling(cuda, function, data)
    cuda.order.check_legacy(stream)
    if stream.capture or cuda.order.holds(stream):
        cuda.order.submit(stream, work)
    else:
        cuda.process.call_back(function, data)  # This way, other threads can make calls while it runs.


def calling(cuda: Context, function: int, data: int) -> Work:
    require(function)
    return Work(Does.HOST, lambda: cuda.state.fault or cuda.process.invoke(function, data), (function, data))


def event_at(cuda: Context, handle: int) -> Event:
    require(handle in cuda.state.events, Status.INVALID_RESOURCE_HANDLE, "there is no such event")
    return cuda.state.events[handle]


@call("cudaEventCreateWithFlags")
def event_create_with_flags(cuda: Context, out: int, flags: Unsigned) -> None:
    require(not flags & ~_EVENT_FLAGS and (flags & _DISABLE_TIMING or not flags & _INTERPROCESS))
    handle = next(cuda.handles)
    cuda.process.put(out, "Q", handle)
    cuda.state.events[handle] = Event(timed=not flags & _DISABLE_TIMING)


@call("cudaEventCreate")
def event_create(cuda: Context, out: int) -> None:
    event_create_with_flags(cuda, out, 0)


@call("cudaEventDestroy")
def event_destroy(cuda: Context, event: int) -> None:
    event_at(cuda, event)
    del cuda.state.events[event]


def recording(cuda: Context, handle: int) -> Work:
    event = event_at(cuda, handle)

    def run() -> None:
        event.recorded, event.captured = cuda.clock, None

    return Work(Does.RECORD, run, handle)


def waiting(cuda: Context, handle: int) -> Work:
    """A node that waits for an event from outside its graph."""
    event = event_at(cuda, handle)

    def run() -> None:
        if event.job in cuda.order.unfinished:
            raise Unsupported("a graph waits for an event behind a spinning kernel, which is not supported")

    return Work(Does.WAIT, run, handle)


@call("cudaEventRecordWithFlags")
def event_record_with_flags(cuda: Context, event_handle: int, handle: int, flags: Unsigned) -> None:
    stream, event = cuda.stream(handle), event_at(cuda, event_handle)
    require(flags <= _EXTERNAL)
    require(stream.capture or not flags, Status.ILLEGAL_STATE, "the stream is not being captured")
    if stream.capture and not flags:
        event.captured = stream.capture, stream.frontier
    else:
        event.job, event.captured = cuda.order.submit(stream, recording(cuda, event_handle)), None


@call("cudaEventRecord")
def event_record(cuda: Context, event: int, stream: int) -> None:
    event_record_with_flags(cuda, event, stream, 0)


@call("cudaEventQuery")
def event_query(cuda: Context, handle: int) -> Status:
    event = event_at(cuda, handle)
    if event.captured:
        invalidate([event.captured[0]], Status.CAPTURED_EVENT, "the event was last recorded in a capture")
    return Status.NOT_READY if event.job in cuda.order.unfinished else Status.SUCCESS


@call("cudaEventSynchronize")
def event_synchronize(cuda: Context, event: int) -> None:
    if event_query(cuda, event):
        raise Busy


@call("cudaStreamWaitEvent")
def stream_wait_event(cuda: Context, handle: int, event_handle: int, flags: Unsigned) -> None:
    stream, event = cuda.stream(handle), event_at(cuda, event_handle)
    require(flags <= _EXTERNAL)
    if flags:
        require(stream.capture, Status.ILLEGAL_STATE, "the stream is not being captured")
        cuda.order.submit(stream, waiting(cuda, event_handle))
    elif event.captured:
        capture, nodes = event.captured
        require(not capture.has_ended, reason="the event was last recorded in a capture that has ended")
        if stream.is_legacy:
            invalidate([capture], Status.STREAM_CAPTURE_IMPLICIT, "the default stream cannot be captured")
        if stream.capture and stream.capture is not capture:
            invalidate([capture, stream.capture], Status.STREAM_CAPTURE_MERGE, "")
        stream.capture, stream.frontier = capture, list(dict.fromkeys(stream.frontier + nodes))
    elif not stream.capture:
        cuda.order.submit(stream, NO_WORK, after=event.job)
    elif event.recorded or event.job:
        invalidate(
            [stream.capture], Status.STREAM_CAPTURE_ISOLATION, "the event was recorded outside the capture"
        )


@call("cudaEventElapsedTime")
def event_elapsed_time(cuda: Context, out: int, first: int, second: int) -> Status:
    if event_query(cuda, first) or event_query(cuda, second):
        return Status.NOT_READY
    start, end = (
        event.recorded if event.timed else None for event in (event_at(cuda, first), event_at(cuda, second))
    )
    if start is None or end is None:
        raise Refusal(Status.INVALID_RESOURCE_HANDLE, "an event was never recorded, or has timing disabled")
    cuda.explain_times(start, end)
    # Programs divide by this.
    seconds = end.seconds - start.seconds or _EVENT_RESOLUTION_SECONDS
    cuda.process.put(out, "f", seconds * 1e3)
    return Status.SUCCESS
