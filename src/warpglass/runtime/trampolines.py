"""Generates a stand-in library: one trampoline per export, and the program's side of the protocol."""

import errno
import socket
import subprocess
import tempfile
from collections.abc import Collection, Sequence
from pathlib import Path

from elftools.elf.elffile import ELFFile
from llvmlite import binding, ir

from warpglass.errors import Error, Unsupported
from warpglass.runtime import protocol
from warpglass.runtime.protocol import Action

_WORD = ir.IntType(64)
_INT = ir.IntType(32)
_POINTER = ir.PointerType()
_MUTEX_WORDS = 8  # At least a pthread_mutex_t, which starts as zeros.
_PUSH, _POP = "__cudaPushCallConfiguration", "__cudaPopCallConfiguration"
_CONFIGURATION_WORDS = 6  # Two for the grid, two for the block, the shared bytes and the stream.
_MOST_CONFIGURATIONS = 64  # A launch's arguments may call functions that launch.


def exported_functions(library: Path) -> tuple[str, ...]:
    with library.open("rb") as file:
        symbols = ELFFile(file).get_section_by_name(".dynsym").iter_symbols()
        defined = (each for each in symbols if each["st_shndx"] != "SHN_UNDEF")
        return tuple(sorted(each.name for each in defined if each["st_info"]["type"] == "STT_FUNC"))


def link(
    soname: str, functions: Sequence[str], first: int, ignored: Collection[str], versioned: bool
) -> bytes:
    """The shared object. Its functions have the indexes from `first` on."""
    module = ir.Module(soname)
    module.triple = binding.get_process_triple()
    forwarder = _Forwarder(module).function
    pointer = ir.GlobalVariable(module, forwarder.type, protocol.FORWARD_SYMBOL)
    pointer.initializer = forwarder
    closed = ir.Function(module, forwarder.function_type, protocol.CLOSED_SYMBOL)
    ir.IRBuilder(closed.append_basic_block()).ret(_WORD(protocol.CLOSED_STATUS))
    _guard_exception(module, forwarder.function_type)
    for index, name in enumerate(functions, first):
        function = ir.Function(module, ir.FunctionType(_WORD, [_WORD] * protocol.ARGUMENT_WORDS), name)
        code = ir.IRBuilder(function.append_basic_block())
        if name in (_PUSH, _POP):
            _keep_configuration(module, function, code)
        if name in ignored:
            code.ret(_WORD(0))
        elif protocol.RESUME_FUNCTION in functions:
            _forward_until_done(code, pointer, index, first + functions.index(protocol.RESUME_FUNCTION))
        else:
            code.ret(code.call(code.load(pointer), [*function.args, _WORD(index)]))

    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    machine = binding.Target.from_triple(module.triple).create_target_machine(
        opt=0, reloc="pic", codemodel="small"
    )
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "calls.o").write_bytes(machine.emit_object(binding.parse_assembly(str(module))))
        # Programs ask for the toolkit's functions by a symbol version, which is the library's name.
        Path(folder, "versions").write_text(f"{soname if versioned else ''} {{ {';'.join(functions)}; }};")
        command = ["gcc", "-shared", "-pthread", f"-Wl,-soname,{soname},--version-script,versions", "calls.o"]
        try:
            subprocess.run([*command, "-o", soname], cwd=folder, check=True, capture_output=True, text=True)
        except FileNotFoundError:
            raise Error("programs and scripts need gcc and g++, which are not on PATH; install g++") from None
        except subprocess.CalledProcessError as error:
            raise Error(f"gcc could not link the stand-in for {soname}:\n{error.stderr}") from None
        return Path(folder, soname).read_bytes()


def _guard_exception(module: ir.Module, kind: ir.FunctionType) -> None:
    """Destructors make calls while an exception unwinds, which a ctypes callback would destroy."""

    def python(name: str, result: ir.Type, *arguments: ir.Value) -> ir.Value:
        function = ir.Function(module, ir.FunctionType(result, [each.type for each in arguments]), name)
        function.linkage = "extern_weak"
        return code.call(function, arguments)

    server = ir.GlobalVariable(module, kind.as_pointer(), protocol.SERVER_SYMBOL)
    server.initializer = kind.as_pointer()(None)
    code = ir.IRBuilder(ir.Function(module, kind, protocol.GUARD_SYMBOL).append_basic_block())
    exception = [code.alloca(_POINTER) for _ in range(3)]
    lock = python("PyGILState_Ensure", _INT)
    python("PyErr_Fetch", ir.VoidType(), *exception)
    result = code.call(code.load(server), code.function.args)
    python("PyErr_Restore", ir.VoidType(), *map(code.load, exception))
    python("PyGILState_Release", ir.VoidType(), lock)
    code.ret(result)


def _forward_until_done(code: ir.IRBuilder, pointer: ir.GlobalVariable, index: int, resume: int) -> None:
    entry, again, done = code.block, code.append_basic_block(), code.append_basic_block()
    code.branch(again)
    code.position_at_end(again)
    wanted = code.phi(_WORD)
    wanted.add_incoming(_WORD(index), entry)
    wanted.add_incoming(_WORD(resume), again)
    result = code.call(code.load(pointer), [*code.function.args, wanted])
    code.cbranch(code.icmp_unsigned("==", result, _WORD(protocol.UNFINISHED)), again, done)
    code.position_at_end(done)
    # OpenCL has no code for a driver that has gone, and what is released at exit needs none.
    code.ret(code.select(code.icmp_unsigned("==", result, _WORD(protocol.CLOSED_STATUS)), _WORD(0), result))


def _keep_configuration(module: ir.Module, function: ir.Function, code: ir.IRBuilder) -> None:
    """<<<>>> pushes its values and pops them again, and a stack in the thread saves two round trips.

    The code falls through, to a call that warpglass refuses, if the stack is full or empty.
    """
    if "configurations" not in module.globals:
        kind = ir.ArrayType(_WORD, 1 + _MOST_CONFIGURATIONS * _CONFIGURATION_WORDS)
        variable = ir.GlobalVariable(module, kind, "configurations")
        variable.linkage, variable.storage_class, variable.initializer = (
            "internal",
            "thread_local",
            kind(None),
        )

    def word(index: ir.Value) -> ir.Value:
        return code.gep(module.globals["configurations"], [_WORD(0), index])

    used = code.load(word(_WORD(0)))  # The first word counts those after it.
    is_push = function.name == _PUSH
    with code.if_then(
        code.icmp_unsigned("!=", used, _WORD(is_push * _MOST_CONFIGURATIONS * _CONFIGURATION_WORDS))
    ):
        remaining = code.add(used, _WORD(_CONFIGURATION_WORDS if is_push else -_CONFIGURATION_WORDS))
        code.store(remaining, word(_WORD(0)))
        places = [
            word(code.add(used if is_push else remaining, _WORD(1 + each)))
            for each in range(_CONFIGURATION_WORDS)
        ]
        if is_push:
            for value, place in zip(function.args, places, strict=False):
                code.store(value, place)
        else:
            grid, block, shared, stream = function.args[:4]
            targets = (
                (grid, 0, _WORD),
                (grid, 8, _INT),
                (block, 0, _WORD),
                (block, 8, _INT),
                (shared, 0, _WORD),
                (stream, 0, _WORD),
            )
            for place, (address, offset, width) in zip(places, targets, strict=True):
                target = code.inttoptr(code.add(address, _WORD(offset)), _POINTER)
                code.store(code.trunc(code.load(place), width), target, align=4)
        code.ret(_WORD(0))


class _Forwarder:
    """Builds the function that every trampoline calls with its arguments and its index."""

    def __init__(self, module: ir.Module) -> None:
        self._module = module
        signature = ir.FunctionType(_WORD, [_WORD] * (protocol.ARGUMENT_WORDS + 1))
        self.function = ir.Function(module, signature, "forward")
        self.function.linkage = "internal"
        self._code = code = ir.IRBuilder(self.function.append_basic_block())
        self._request = code.alloca(_WORD, protocol.REQUEST_HEADER_WORDS + protocol.ARGUMENT_WORDS)
        self._reply = code.alloca(_WORD, protocol.REPLY_HEADER_WORDS + protocol.INVOKE_WORDS)
        self._polls = code.alloca(_INT)
        lock = self._global("lock", ir.ArrayType(_WORD, _MUTEX_WORDS)(None))
        services = self._services()

        self._libc("pthread_mutex_lock", _INT, lock)
        self._channel = self._open_channel()
        *arguments, index = self.function.args
        thread = code.zext(self._libc("gettid", _INT), _WORD)
        self._send([index, thread, code.ptrtoint(services, _WORD), *arguments])

        waiting = code.append_basic_block()
        code.branch(waiting)
        code.position_at_end(waiting)
        action, result, target, *operands = self._receive()

        def invoke() -> ir.Value:
            kind = ir.FunctionType(_WORD, [_WORD] * protocol.INVOKE_WORDS)
            return code.call(code.inttoptr(target, ir.PointerType(kind)), operands)

        with code.if_then(code.icmp_signed("==", action, _WORD(int(Action.INVOKE)))):
            self._send([invoke()])
            code.branch(waiting)
        self._libc("pthread_mutex_unlock", _INT, lock)
        with code.if_then(code.icmp_signed("==", action, _WORD(int(Action.CALL_BACK)))):
            invoke()
        code.ret(result)

    def _global(self, name: str, value: ir.Constant) -> ir.GlobalVariable:
        variable = ir.GlobalVariable(self._module, value.type, name)
        variable.linkage, variable.initializer, variable.align = "internal", value, 16
        return variable

    def _services(self) -> ir.GlobalVariable:
        # Only their addresses are taken, so one type serves for all.
        symbols = [ir.GlobalVariable(self._module, _WORD, name) for name in protocol.SERVICES]
        return self._global("services", ir.Constant.literal_array(symbols))

    def _libc(self, name: str, result: ir.Type, *arguments: ir.Value) -> ir.Value:
        function = self._module.globals.get(name) or ir.Function(
            self._module, ir.FunctionType(result, [each.type for each in arguments]), name
        )
        return self._code.call(function, arguments)

    def _leave_if(self, condition: ir.Value) -> None:
        """A program that has lost warpglass has lost its GPU."""
        with self._code.if_then(condition, likely=False):
            self._libc("_exit", ir.VoidType(), _INT(Unsupported.exit_code))

    def _open_channel(self) -> ir.Value:
        code = self._code
        channel = self._global("channel", _INT(-1))
        name = bytearray(protocol.CHANNEL_VARIABLE.encode() + b"\0")
        with code.if_then(code.icmp_signed("<", code.load(channel), _INT(0))):
            text = self._global("variable", ir.ArrayType(ir.IntType(8), len(name))(name))
            number = self._libc("getenv", _POINTER, text)
            self._leave_if(code.icmp_unsigned("==", number, _POINTER(None)))
            code.store(self._libc("atoi", _INT, number), channel)
        return code.load(channel)

    def _send(self, words: Sequence[ir.Value]) -> None:
        """This never blocks, with one message in flight at most. A failure shows in the next receive."""
        for place, word in enumerate(words):
            self._code.store(word, self._code.gep(self._request, [_INT(place)]))
        flags = _INT(int(socket.MSG_NOSIGNAL))
        self._libc("send", _WORD, self._channel, self._request, _WORD(8 * len(words)), flags)

    def _receive(self) -> list[ir.Value]:
        code = self._code
        count = protocol.REPLY_HEADER_WORDS + protocol.INVOKE_WORDS
        code.store(_INT(0), self._polls)
        again = code.append_basic_block()
        code.branch(again)
        code.position_at_end(again)
        polls = code.load(self._polls)
        eager = code.icmp_unsigned("<", polls, _INT(protocol.POLLS))
        flags = code.select(eager, _INT(int(socket.MSG_DONTWAIT)), _INT(0))
        received = self._libc("recv", _WORD, self._channel, self._reply, _WORD(8 * count), flags)
        self._leave_if(code.icmp_signed("==", received, _WORD(0)))
        with code.if_then(code.icmp_signed("<", received, _WORD(0))):
            cause = code.load(self._libc("__errno_location", _POINTER), typ=_INT)
            others = (code.icmp_signed("!=", cause, _INT(each)) for each in (errno.EAGAIN, errno.EINTR))
            self._leave_if(code.and_(*others))
            code.store(code.add(polls, _INT(1)), self._polls)
            code.branch(again)
        return [code.load(code.gep(self._reply, [_INT(place)])) for place in range(count)]
