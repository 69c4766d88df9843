"""Kernels written directly in launch form, to test the code generators alone."""

import numpy as np

from harness.dtypes import DTYPES, name_of

_TEMPLATE = """
module attributes {{gpu.container_module, fuse.target = "{target}"}} {{
  gpu.module @k {{
    gpu.func @kernel({kernel_parameters}) kernel
        attributes {{known_block_size = array<i32: {threads}, 1, 1>}} {{
      %threads = arith.constant {threads} : index
      %block = gpu.block_id x
      %thread = gpu.thread_id x
      %first = arith.muli %block, %threads : index
      %index = arith.addi %first, %thread : index
      %i = arith.index_cast %index : index to i64
      {kernel}
      gpu.return
    }}
  }}
  func.func @main({arguments}) -> {result} {{
    %one = arith.constant 1 : index
    %blocks = arith.constant {blocks} : index
    %threads = arith.constant {threads} : index
    %my = gpu.alloc() : {result}
    {pointers}
    gpu.launch_func @k::@kernel blocks in (%blocks, %one, %one)
        threads in (%threads, %one, %one) args({parameters})
    return %my : {result}
  }}
}}
"""


def lanes(dtype, width):
    return f"vector<{width}x{dtype}>" if width > 1 else dtype


def run(machine, body, inputs, result, *, width=1, target=None, **options):
    """Has `body` compute %y from %a, %b and %c, `width` elements a thread.

    A workgroup is one wave. The inputs are padded to whole workgroups.
    """
    threads, length = machine.device.info["wave_size"], len(inputs[0])
    blocks = -(-length // (threads * width))
    size = blocks * threads * width
    types = {n: name_of(x.dtype) for n, x in zip("abc", inputs, strict=False)}
    types["y"] = result
    memrefs = {name: f"memref<{size}x{dtype}>" for name, dtype in types.items()}

    kernel, pointers = [], []
    for name, dtype in types.items():
        value = lanes(dtype, width)
        address = f"%p{name}[%i] : (!llvm.ptr, i64) -> !llvm.ptr, {value}"
        kernel.append(f"%at{name} = llvm.getelementptr {address}")
        alignment = min(16, width * DTYPES[dtype].itemsize)
        access = f"%at{name} {{alignment = {alignment}}}"
        if name == "y":
            kernel += [body, f"llvm.store %y, {access} : {value}, !llvm.ptr"]
        else:
            kernel.append(f"%{name} = llvm.load {access} : !llvm.ptr -> {value}")
        pointers += [
            f"%i{name} = memref.extract_aligned_pointer_as_index %m{name}"
            f" : {memrefs[name]} -> index",
            f"%l{name} = arith.index_cast %i{name} : index to i64",
            f"%p{name} = llvm.inttoptr %l{name} : i64 to !llvm.ptr",
        ]
    source = _TEMPLATE.format(
        target=target or machine.device.info["target"],
        parameters=", ".join(f"%p{name} : !llvm.ptr" for name in types),
        kernel_parameters=", ".join(
            f"%p{name}: !llvm.ptr" + ("" if name == "y" else " {llvm.readonly}")
            for name in types
        ),
        arguments=", ".join(f"%m{n}: {m}" for n, m in memrefs.items() if n != "y"),
        result=memrefs["y"],
        threads=threads,
        blocks=blocks,
        kernel="\n".join(kernel),
        pointers="\n".join(pointers),
    )
    padded = [np.resize(x, size) for x in inputs]
    return machine.run(source, *padded, **options).results[0][:length]
