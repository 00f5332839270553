"""``drivestyle export``."""

from typing import Annotated

import typer

from drivestyle.cli._options import (
    ModelOption,
    ThresholdOption,
    VehicleTypeOption,
    out_option,
    pairs,
)
from drivestyle.files import Place


def run(
    out: Annotated[Place, out_option("Folder for scorer.onnx, the C and test vectors.")],
    model: ModelOption = None,
    signal: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Take only the speed and this signal. Repeatable."),
    ] = None,
    threshold: ThresholdOption = None,
    vehicle_type: VehicleTypeOption = None,
    context: Annotated[
        float, typer.Option(metavar="SECONDS", help="How much of the past a window is judged by.")
    ] = 600,
) -> None:
    """Write the scorer, or a trained model, as ONNX and as C for a vehicle's controller."""
    from drivestyle.cli._terminal import printable, warn
    from drivestyle.export import export_scorer

    found = export_scorer(
        out,
        model,
        signals=signal or None,
        thresholds=pairs("--threshold", threshold),
        vehicle_type=vehicle_type,
        context_s=context,
        warn=warn,
    )
    print(
        printable(
            f"Styles: {', '.join(f'{at} {style}' for at, style in enumerate(found.styles))}\n"
            f"Signals, at 2 Hz and NaN where unknown: {', '.join(found.inputs)}\n"
            f"ONNX: {out / 'scorer.onnx'}, which takes the last {found.length:,} samples of each\n"
            f"C: {out / 'drivestyle.h'}, with a state of {found.state_bytes / 1000:.0f} kB\n"
            "To check the C, run in that folder:\n"
            "  cc -O2 replay.c drivestyle.c drivestyle_scorer.c -lm -o replay\n"
            "  ./replay test_verdicts.csv < test_samples.csv"
        )
    )
