"""pixhop cluster"""

import time
from pathlib import Path
from typing import Annotated, Any

import typer

from pixhop.cli.options import Json, LabelColumn, Pretrained, Seed, Threads, Weights
from pixhop.cli.output import show, warn
from pixhop.cli.paths import check_output
from pixhop.cli.reduction import Inputs, Kind
from pixhop.errors import require
from pixhop.reduce.plan import MAX_GROUPS, ClusterMethod
from pixhop.report.wording import percent

_ASSIGNMENTS = "clusters.csv"


def command(
    data: Inputs,
    k: Annotated[int, typer.Option("-k", metavar="N", min=1, max=MAX_GROUPS, help="How many clusters.")],
    method: Annotated[ClusterMethod, typer.Option(help="How to cluster.")] = "spectral",
    kind: Kind = None,
    pretrained: Pretrained = False,
    weights: Weights = None,
    output: Annotated[
        Path | None, typer.Option("-o", "--output", metavar="DIR", help="Write the assignments and contact sheets.")
    ] = None,
    label_column: LabelColumn = None,
    seed: Seed = 0,
    as_json: Json = False,
    threads: Threads = None,
) -> None:
    """Group pictures, or a table's rows, without labels.

    It clusters DATA's training split. Labels, if there are any, only score the result.
    """
    if kind and method != "autoencoder":
        raise typer.BadParameter("--kind needs --method autoencoder")
    if method == "autoencoder" and (weights or pretrained):
        raise typer.BadParameter("an autoencoder cannot be pretrained")
    if output:
        inside = output.resolve().is_relative_to(Path(data).resolve()) and Path(data).is_dir()
        require(not inside, f"{output}: contact sheets inside {data} would be taken for its pictures")
        check_output(output / _ASSIGNMENTS, data)

    import numpy as np

    from pixhop.cluster.clustering import cluster
    from pixhop.data.loading import load_dataset
    from pixhop.data.pictures import Pictures
    from pixhop.reduce.agreement import agreement
    from pixhop.report.contact_sheets import write_sheets
    from pixhop.spreadsheet import write_csv

    dataset = load_dataset(data, label_column=label_column, tables=True, every_row=True)
    warn(*dataset.problems)
    inputs, labels = dataset.train.inputs, dataset.train.labels
    start = time.perf_counter()
    clustering = cluster(inputs, k, method, seed, kind, weights or pretrained)
    seconds, sizes = time.perf_counter() - start, np.bincount(clustering.clusters)

    result: dict[str, Any] = {"sizes": sizes, "seconds": seconds}
    lines = [f"Made {k:,} clusters in {seconds:.1f} s", f"Sizes: {' '.join(map(str, sizes))}"]
    if labels is not None and len(dataset.classes) > 1:
        result |= agreement(labels, clustering.clusters)
        lines.append(
            f"Against the labels: NMI {percent(result['nmi'])}, matched accuracy {percent(result['accuracy'])}"
        )
    if output:
        heading, names = ("path", inputs.names) if isinstance(inputs, Pictures) else ("row", range(1, len(inputs) + 1))
        if isinstance(inputs, Pictures):
            write_sheets(output, inputs, clustering)
        rows = zip(names, clustering.clusters.tolist(), strict=True)
        write_csv(output / _ASSIGNMENTS, [(heading, "cluster"), *rows])
        lines.append(f"Wrote {output}")
    show(result, as_json, lines)
