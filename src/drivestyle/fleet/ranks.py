"""Who is ranked, among whom, and how sure a rank is."""

import numpy as np
import polars as pl

LEAST_KM = 5
USUAL_SHARE, ALWAYS_ENOUGH_KM = 0.25, 100
"""In a fleet that drives far, a rank needs this share of the median distance, up to so much."""


def ranked(drivers: pl.DataFrame) -> pl.DataFrame:
    """Rank within each vehicle type, from the gentlest, and say why the rest are not ranked."""
    groups = drivers.partition_by("vehicle_type")
    return pl.concat(map(_ranked_peers, groups)).sort(
        "vehicle_type", "rank", "driver", nulls_last=True
    )


def _ranked_peers(peers: pl.DataFrame) -> pl.DataFrame:
    kind, scored_km = pl.col("kind"), pl.col("scored_km")
    scored = peers.drop_nulls(["score", "kind"])
    usual_km = float(np.median(scored["scored_km"].to_numpy())) if len(scored) else 0.0
    least_km = round(min(max(LEAST_KM, USUAL_SHARE * usual_km), ALWAYS_ENOUGH_KM))
    # A vehicle may pool several people, so it is never ranked against one.
    km = {k: scored.filter(kind == k)["scored_km"].sum() for k in ("driver", "vehicle")}
    basis = "driver" if (scored["kind"] == "driver").sum() > 1 else max(km, key=km.__getitem__)
    takes_part = (kind == basis) & (scored_km >= least_km) & pl.col("score").is_not_null()
    remark = (
        pl.when(pl.col("score").is_null())
        .then(None)
        .when(kind.is_null())
        .then(pl.lit("the logs name no driver, so these trips are pooled and not ranked"))
        .when((kind != basis) & (kind == "vehicle"))
        .then(pl.lit("a vehicle's trips with no known driver, so not ranked among drivers"))
        .when(kind != basis)
        .then(pl.lit("not ranked: no other driver is known, so vehicles are ranked"))
        .when(~takes_part)
        .then(
            pl.format(
                f"not ranked: {{}} km scored, and a rank needs {least_km} km", scored_km.round(1)
            )
        )
        .when(kind == "vehicle")
        .then(pl.lit("no driver is known, so this is a vehicle, ranked among vehicles"))
    )
    field = peers.filter(takes_part)
    surely_gentler = np.searchsorted(field["score_high"].sort(), peers["score_low"].to_numpy())
    not_surely_harsher = np.searchsorted(
        field["score_low"].sort(), peers["score_high"].to_numpy(), side="right"
    )
    return peers.with_columns(
        rank=pl.when(takes_part).then("score").rank("min").cast(pl.Int64),
        peers=pl.lit(len(field), pl.Int64),
        rank_low=pl.when(takes_part).then(pl.Series(surely_gentler + 1)),
        rank_high=pl.when(takes_part).then(pl.Series(not_surely_harsher)),
        note=pl.concat_str(remark, "note", separator="; ", ignore_nulls=True).replace("", None),
    )
