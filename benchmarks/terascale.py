"""TeraScale's VLIW slots, and the copies that AMD measured on an HD 5870.

    python benchmarks/terascale.py

The figures are those of AMD's APP programming guide, revision 1.3f, tables 4.5 and 4.7.
"""

import numpy as np

import warpglass as wg

SOURCE = """
#define KERNELS(type) \\
    kernel void copy_##type(global const type *in, global type *out) { \\
        out[get_global_id(0)] = in[get_global_id(0)]; \\
    } \\
    kernel void chain_##type(global type *data, float by) { \\
        type x = data[get_global_id(0)]; \\
        _Pragma("unroll") for (int step = 0; step < 400; ++step) x = x * by + x; \\
        data[get_global_id(0)] = x; \\
    }
KERNELS(float)
KERNELS(float4)
"""
WIDTHS = {"float": 1, "float4": 4}
MEASURED_GBS = {"float": 96, "float4": 127}


def main():
    for board in ("hd5650m", "hd6970"):
        module = wg.GPU(board).compile(SOURCE, language="opencl")
        for type, width in WIDTHS.items():
            data = np.ones(1 << 17, np.float32)
            result = module.kernel(f"chain_{type}").profile(
                data.size // width // 256, 256, (data, 1e-3), advise=False
            )
            packing = result.metrics["ALUPacking"]
            print(f"{board}, chain of {type}: ALUPacking {packing:.1f}%, {result.seconds * 1e6:.0f} us")
    module = wg.GPU("hd5870").compile(SOURCE, language="opencl")
    for type, width in WIDTHS.items():
        source, target = np.ones((2, 1 << 22), np.float32)
        for group in (64, 256):  # The guide does not say.
            launch = source.size // width // group, group, (source, target)
            seconds = module.kernel(f"copy_{type}").profile(*launch, advise=False).seconds
            rate = 2 * source.nbytes / seconds / 1e9
            print(
                f"hd5870, copy of {type} in groups of {group}: {rate:.0f} GB/s, measured {MEASURED_GBS[type]}"
            )


if __name__ == "__main__":
    main()
