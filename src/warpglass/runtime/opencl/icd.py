"""What the OpenCL loader sees: a library's name, one entry point, and the order of the dispatch table."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from warpglass.runtime import protocol
from warpglass.runtime.cudart.context import Context

if TYPE_CHECKING:
    from warpglass.runtime.opencl.state import Runtime

SONAME = "libwarpglass-opencl.so.1"  # As in vendors/warpglass.icd.
# The other functions are exported with a prefix, so that they do not take the place of the loader's.
ENTRY_POINT = "clGetExtensionFunctionAddress"
PREFIX = "warpglass_"

# The members of cl_icd_dispatch, without their "cl". A dash is one for Direct3D, which Linux never calls.
_TABLE = """
GetPlatformIDs GetPlatformInfo GetDeviceIDs GetDeviceInfo CreateContext CreateContextFromType RetainContext
ReleaseContext GetContextInfo CreateCommandQueue RetainCommandQueue ReleaseCommandQueue GetCommandQueueInfo
SetCommandQueueProperty CreateBuffer CreateImage2D CreateImage3D RetainMemObject ReleaseMemObject
GetSupportedImageFormats GetMemObjectInfo GetImageInfo CreateSampler RetainSampler ReleaseSampler
GetSamplerInfo CreateProgramWithSource CreateProgramWithBinary RetainProgram ReleaseProgram BuildProgram
UnloadCompiler GetProgramInfo GetProgramBuildInfo CreateKernel CreateKernelsInProgram RetainKernel
ReleaseKernel SetKernelArg GetKernelInfo GetKernelWorkGroupInfo WaitForEvents GetEventInfo RetainEvent
ReleaseEvent GetEventProfilingInfo Flush Finish EnqueueReadBuffer EnqueueWriteBuffer EnqueueCopyBuffer
EnqueueReadImage EnqueueWriteImage EnqueueCopyImage EnqueueCopyImageToBuffer EnqueueCopyBufferToImage
EnqueueMapBuffer EnqueueMapImage EnqueueUnmapMemObject EnqueueNDRangeKernel EnqueueTask EnqueueNativeKernel
EnqueueMarker EnqueueWaitForEvents EnqueueBarrier GetExtensionFunctionAddress CreateFromGLBuffer
CreateFromGLTexture2D CreateFromGLTexture3D CreateFromGLRenderbuffer GetGLObjectInfo GetGLTextureInfo
EnqueueAcquireGLObjects EnqueueReleaseGLObjects GetGLContextInfoKHR - - - - - - SetEventCallback
CreateSubBuffer SetMemObjectDestructorCallback CreateUserEvent SetUserEventStatus EnqueueReadBufferRect
EnqueueWriteBufferRect EnqueueCopyBufferRect CreateSubDevicesEXT RetainDeviceEXT ReleaseDeviceEXT
CreateEventFromGLsyncKHR CreateSubDevices RetainDevice ReleaseDevice CreateImage
CreateProgramWithBuiltInKernels CompileProgram LinkProgram UnloadPlatformCompiler GetKernelArgInfo
EnqueueFillBuffer EnqueueFillImage EnqueueMigrateMemObjects EnqueueMarkerWithWaitList
EnqueueBarrierWithWaitList GetExtensionFunctionAddressForPlatform CreateFromGLTexture - - - - - - - - - -
CreateFromEGLImageKHR EnqueueAcquireEGLObjectsKHR EnqueueReleaseEGLObjectsKHR CreateEventFromEGLSyncKHR
CreateCommandQueueWithProperties CreatePipe GetPipeInfo SVMAlloc SVMFree EnqueueSVMFree EnqueueSVMMemcpy
EnqueueSVMMemFill EnqueueSVMMap EnqueueSVMUnmap CreateSamplerWithProperties SetKernelArgSVMPointer
SetKernelExecInfo GetKernelSubGroupInfoKHR CloneKernel CreateProgramWithIL EnqueueSVMMigrateMem
GetDeviceAndHostTimer GetHostTimer GetKernelSubGroupInfo SetDefaultDeviceCommandQueue
SetProgramReleaseCallback SetProgramSpecializationConstant CreateBufferWithProperties
CreateImageWithProperties SetContextDestructorCallback
"""
DISPATCH_TABLE = tuple(None if word == "-" else f"cl{word}" for word in _TABLE.split())
EXPORTS = (ENTRY_POINT, *(PREFIX + name for name in DISPATCH_TABLE if name), protocol.RESUME_FUNCTION)


class Service:
    """Serves one program. A program that makes no OpenCL call does not pay for importing the rest."""

    def __init__(self) -> None:
        self._runtime: Runtime | None = None

    def handler(self, export: str, is_stopped: bool = False) -> Callable[[Context, bytes], int]:
        def serve(host: Context, words: bytes) -> int:
            if self._runtime is None:
                from warpglass.runtime.opencl import chapters

                self._runtime = chapters.start(host)
            call = self._runtime.calls[export.removeprefix(PREFIX)]
            return call.turn_away(self._runtime, words) if is_stopped else call(self._runtime, words)

        return serve
