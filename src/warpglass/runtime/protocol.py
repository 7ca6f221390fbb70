"""The messages between a stand-in library, inside the program, and warpglass.

The program is an ordinary process. Each call into the library sends a request and waits for replies until one
ends the call. Every field is one 64-bit word.
"""

from enum import IntEnum
from pathlib import Path

CHANNEL_VARIABLE = "WARPGLASS_CHANNEL"  # The number of the socket that the program inherits.
# The file there names the OpenCL driver, which is in the process already. It hides the other platforms.
OPENCL_ENVIRONMENT = {"OCL_ICD_VENDORS": str(Path(__file__).with_name("opencl") / "vendors")}

# Every stand-in calls through a pointer of this name. The dynamic linker gives them all the first library's,
# so they share one lock and one channel.
FORWARD_SYMBOL = "warpglass_forward"
# In a process that hosts itself it points to the first of these, which calls what the second points to.
GUARD_SYMBOL, SERVER_SYMBOL = "warpglass_guard", "warpglass_server"
CLOSED_SYMBOL = (
    "warpglass_closed"  # What it points to once Python is leaving, in a process that hosts itself.
)
CLOSED_STATUS = 4  # CUDA_ERROR_DEINITIALIZED and cudaErrorCudartUnloading.

# A function that returns UNFINISHED goes on by calling RESUME_FUNCTION, in a library that has one. Between
# the two, other threads can make calls. OpenCL waits for user events and runs its callbacks this way.
RESUME_FUNCTION = "warpglassResume"
UNFINISHED = 1 << 62

# A request: the function's index, the thread's id, the address of the table of SERVICES, then the arguments.
# They are the words in which the C ABI passes integers, pointers and small structs, used or not.
REQUEST_HEADER_WORDS = 3
ARGUMENT_WORDS = 14

# A reply: the Action, the call's result, a function in the program, then that function's arguments.
REPLY_HEADER_WORDS = 3
INVOKE_WORDS = 6

# What warpglass uses of the program's C library. All but `stdout` are functions.
SERVICES = ("malloc", "free", "mmap", "munmap", "fwrite", "fflush", "prctl", "dlsym", "stdout")

# Waking a sleeping process costs several times a round trip, so each side polls this often before it sleeps.
# Neither yields between polls: on a busy machine that would give away a whole time slice for each call.
POLLS = 100


class Action(IntEnum):
    RETURN = 0
    INVOKE = 1  # Call the function, send back its result, and wait for the next reply.
    CALL_BACK = 2  # Let other threads in, call the function, then return.
