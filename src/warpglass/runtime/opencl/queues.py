"""Command queues and events. A command runs when it is enqueued, unless a user event holds it up."""

from collections.abc import Callable, Sequence
from enum import IntEnum

from warpglass.runtime.opencl.calls import (
    After,
    Int,
    Outcome,
    Query,
    Uint,
    call,
    declare_counting,
    uint,
    words,
)
from warpglass.runtime.opencl.device_info import OUT_OF_ORDER, PROFILING
from warpglass.runtime.opencl.platform import read_properties
from warpglass.runtime.opencl.state import COMPLETE, SUBMITTED, Context, Device, Event, Object, Queue, Runtime
from warpglass.runtime.opencl.status import Refusal, Status, require
from warpglass.runtime.process import BadAddress

_QUEUE_PROPERTIES = 0x1093


class Command(IntEnum):
    NDRANGE_KERNEL = 0x11F0
    TASK = 0x11F1
    READ_BUFFER = 0x11F3
    WRITE_BUFFER = 0x11F4
    COPY_BUFFER = 0x11F5
    MAP_BUFFER = 0x11FB
    UNMAP_MEM_OBJECT = 0x11FD
    MARKER = 0x11FE
    READ_BUFFER_RECT = 0x1201
    WRITE_BUFFER_RECT = 0x1202
    COPY_BUFFER_RECT = 0x1203
    USER = 0x1204
    BARRIER = 0x1205
    MIGRATE_MEM_OBJECTS = 0x1206
    FILL_BUFFER = 0x1207


def enqueue(
    cl: Runtime,
    queue: Queue,
    command: Command,
    after: After,
    action: Callable[[], None] | None = None,
    uses: Sequence[Object] = (),
    blocks: int = False,
    result: int | None = None,
) -> Outcome:
    require(all(each.context is queue.context for each in after.events), Status.INVALID_CONTEXT)
    waits_for_all = command in (Command.MARKER, Command.BARRIER) and not after.events
    if waits_for_all:
        earlier = queue.unfinished
    elif queue.properties & OUT_OF_ORDER:
        earlier = [queue.barrier] if queue.barrier else []
    else:
        earlier = queue.unfinished[-1:]
    event = Event(queue.context, queue, command, after=[*after.events, *earlier], action=action)
    event.times, event.uses = [cl.host.clock], (event, *uses)
    cl.hold(*event.uses)
    queue.unfinished.append(event)
    if command is Command.BARRIER:
        queue.barrier = event
    if after.event_out:
        cl.put(after.event_out, "Q", cl.add(event, queue).handle)
    if all(each.has_ended for each in event.after):
        _run(cl, event)
    else:
        cl.waiting.append(event)
    is_wait_list_at_fault = not event.has_ended or any(each.status < 0 for each in after.events)
    return Outcome(
        result,
        blocks_for=[event] if blocks else (),
        if_failed=Status.EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST
        if is_wait_list_at_fault
        else Status(event.status),
    )


def _run(cl: Runtime, event: Event) -> None:
    status = Status.SUCCESS
    event.times += [cl.host.clock] * 2
    if cl.has_faulted:
        status = Status.OUT_OF_RESOURCES
    elif any(each.status < 0 for each in event.after):
        status = Status.EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST
    elif event.action:
        try:
            event.action()
        except Refusal as refusal:
            status = refusal.status
        except BadAddress:
            status = Status.INVALID_VALUE
            name = Command(event.command).name
            cl.host.note(f"CL_COMMAND_{name} failed: its host pointer does not lead to enough memory.")
    event.times.append(cl.host.clock)
    assert event.queue
    event.queue.unfinished.remove(event)
    if event.queue.barrier is event:
        event.queue.barrier = None
    uses, event.uses, event.after, event.action = event.uses, (), [], None
    _set_status(cl, event, status)
    cl.let_go(*uses)


def _set_status(cl: Runtime, event: Event, status: int) -> None:
    event.status = status
    due = [each for each in event.callbacks if status <= each[0]]
    event.callbacks = [each for each in event.callbacks if status > each[0]]
    for wanted, function, user_data in sorted(due, key=lambda each: -each[0]):
        cl.callbacks.append((function, event.handle, (min(status, 0) or wanted) & 0xFFFF_FFFF, user_data))
        # The callback may use the handle, and nothing tells when it has returned.
        cl.hold(event)


@call("clCreateCommandQueue", creates=True)
def create_queue(cl: Runtime, context: Context, device: Device, properties: int) -> Queue:
    require(not properties & ~(OUT_OF_ORDER | PROFILING))
    return cl.add(Queue(context, properties), context)


@call("clCreateCommandQueueWithProperties", creates=True)
def create_queue_with_properties(cl: Runtime, context: Context, device: Device, properties: int) -> Queue:
    """It belongs to OpenCL 2.0, but programs call it without asking for the version."""
    named = dict(read_properties(cl, properties))
    require(named.keys() <= {_QUEUE_PROPERTIES})
    return create_queue(cl, context, device, named.get(_QUEUE_PROPERTIES, 0))


@call("clSetCommandQueueProperty")
def set_queue_property(cl: Runtime, queue: Queue, properties: int, enable: Uint, old_out: int) -> None:
    require(not properties & ~(OUT_OF_ORDER | PROFILING))
    cl.put(old_out, "Q", queue.properties)
    queue.properties = queue.properties | properties if enable else queue.properties & ~properties


@call("clGetCommandQueueInfo")
def queue_info(cl: Runtime, queue: Queue, query: Query) -> None:
    query.answer(
        0x1090,
        CONTEXT=words(queue.context.handle),
        DEVICE=words(cl.device.handle),
        REFERENCE_COUNT=uint(queue.references),
        PROPERTIES=words(queue.properties),
    )


@call("clFlush")
def flush(cl: Runtime, queue: Queue) -> None:
    """Whatever can run has run."""


@call("clFinish")
def finish(cl: Runtime, queue: Queue) -> Outcome:
    require(not cl.has_faulted, Status.OUT_OF_RESOURCES)
    return Outcome(blocks_for=list(queue.unfinished), if_failed=Status.SUCCESS)


@call("clEnqueueMarkerWithWaitList")
def marker_with_wait_list(cl: Runtime, queue: Queue, after: After) -> Outcome:
    return enqueue(cl, queue, Command.MARKER, after)


@call("clEnqueueBarrierWithWaitList")
def barrier_with_wait_list(cl: Runtime, queue: Queue, after: After) -> Outcome:
    return enqueue(cl, queue, Command.BARRIER, after)


@call("clEnqueueMarker")
def marker(cl: Runtime, queue: Queue, event_out: int) -> Outcome:
    require(event_out)
    return enqueue(cl, queue, Command.MARKER, After((), event_out))


@call("clEnqueueBarrier")
def barrier(cl: Runtime, queue: Queue) -> Outcome:
    return enqueue(cl, queue, Command.BARRIER, After())


def _events(cl: Runtime, count: int, address: int) -> list[Event]:
    require(count and address)
    return [cl.find(Event, each) for each in cl.words(address, count)]


@call("clEnqueueWaitForEvents")
def enqueue_wait(cl: Runtime, queue: Queue, count: Uint, address: int) -> Outcome:
    return enqueue(cl, queue, Command.BARRIER, After(_events(cl, count, address)))


@call("clWaitForEvents")
def wait_for_events(cl: Runtime, count: Uint, address: int) -> Outcome:
    events = _events(cl, count, address)
    require(all(each.context is events[0].context for each in events), Status.INVALID_CONTEXT)
    return Outcome(blocks_for=events)


@call("clCreateUserEvent", creates=True)
def create_user_event(cl: Runtime, context: Context) -> Event:
    return cl.add(Event(context, None, Command.USER, SUBMITTED), context)


@call("clSetUserEventStatus")
def set_user_event_status(cl: Runtime, event: Event, status: Int) -> None:
    require(not event.queue, Status.INVALID_EVENT)
    require(status <= COMPLETE)
    require(not event.has_ended, Status.INVALID_OPERATION, "its status has been set already")
    _set_status(cl, event, status)
    # A command waits only for older ones, so one pass finds all that can run.
    waiting, cl.waiting = cl.waiting, []
    for each in waiting:
        if all(earlier.has_ended for earlier in each.after):
            _run(cl, each)
        else:
            cl.waiting.append(each)


@call("clSetEventCallback")
def set_event_callback(cl: Runtime, event: Event, status: Int, function: int, user_data: int) -> None:
    require(function and COMPLETE <= status <= SUBMITTED)
    event.callbacks.append((status, function, user_data))
    _set_status(cl, event, event.status)


@call("clGetEventInfo")
def event_info(cl: Runtime, event: Event, query: Query) -> None:
    query.answer(
        0x11D0,
        COMMAND_QUEUE=words(event.queue.handle if event.queue else 0),
        COMMAND_TYPE=uint(event.command),
        REFERENCE_COUNT=uint(event.references),
        COMMAND_EXECUTION_STATUS=uint(event.status),
        CONTEXT=words(event.context.handle),
    )


@call("clGetEventProfilingInfo")
def event_times(cl: Runtime, event: Event, query: Query) -> None:
    require(
        event.queue and event.queue.properties & PROFILING and event.status == COMPLETE,
        Status.PROFILING_INFO_NOT_AVAILABLE,
    )
    cl.host.explain_times(*event.times[2:])
    queued, submit, start, end = (words(round(each.seconds * 1e9)) for each in event.times)
    query.answer(0x1280, QUEUED=queued, SUBMIT=submit, START=start, END=end)


declare_counting("CommandQueue", Queue)
declare_counting("Event", Event)
