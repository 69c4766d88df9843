"""Prints StableHLO text or bytecode in the generic form, which fuse-run reads."""

import argparse
from pathlib import Path

from jax.interpreters import mlir
from jaxlib.mlir.dialects import stablehlo


def to_generic_form(source: bytes) -> str:
    with mlir.make_ir_context() as context:
        # A portable artifact names StableHLO as its producer.
        if source.startswith(b"ML\xefR") and b"StableHLO_v" in source[:32]:
            module = stablehlo.deserialize_portable_artifact(context, source)
        else:
            module = mlir.ir.Module.parse(source)
        return str(module.operation.get_asm(print_generic_op_form=True))


def main() -> None:
    parser = argparse.ArgumentParser("python -m mlir_fuse.jax", description=__doc__)
    parser.add_argument("file", type=Path)
    path = parser.parse_args().file
    try:
        print(to_generic_form(path.read_bytes()))
    except (OSError, ValueError, mlir.ir.MLIRError) as error:
        parser.exit(1, f"{parser.prog}: error: {path}: {error}\n")


if __name__ == "__main__":
    main()
