"""Types of vehicle: what each is called, how strong it is, and when its driving is harsh."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import lru_cache

from drivestyle.errors import UsageError
from drivestyle.tables.names import name_key


@dataclass(frozen=True)
class VehicleType:
    """A peer group of vehicles. The defaults are a passenger car's.

    Attributes
    ----------
    name : str or None
        One spelling for all the names of the type. None where no type is stated.
    known : bool
        Whether the values are the type's own. If not, they are a car's.
    power_w_per_kg : float or None
        Typical power at the wheels over laden mass. None where power is no limit on the road.
    harsh_braking, harsh_acceleration, harsh_cornering : float
        The default event thresholds, in m/s².
    fuel, mass_kg, rolling_mps2, drag_kg_per_m, engine_size
        For the estimate of fuel: the usual fuel and laden mass, the tyres' resistance, half the
        air's density times the drag area, and the engine's own losses over a car's.
    """

    name: str | None
    known: bool = True
    power_w_per_kg: float | None = None
    harsh_braking: float = 3.0
    harsh_acceleration: float = 3.0
    harsh_cornering: float = 3.5
    fuel: str = "petrol"
    mass_kg: float = 1500
    rolling_mps2: float = 0.1
    drag_kg_per_m: float = 0.45
    engine_size: float = 1.0


CAR = VehicleType("car")
# Thresholds are a car's, lowered in the ratios that vendors publish: see docs/reference/events.md.
# Power is 85% of the engine's: 100 kW in 3.4 t, 300 kW in 28 t and 220 kW in 16 t.
TYPES = {
    CAR: """
        passenger car, passenger, passenger vehicle, company car, pool car, auto, automobile, sedan,
        saloon, hatchback, estate, suv, mpv, minivan, taxi, m1, pkw, voiture, vp, coche, turismo,
        carro, autovettura, personenauto""",
    VehicleType("van", True, 25.0, 2.8, 2.8, 3.2, "diesel", 2600, 0.1, 0.9, 1.4): """
        lcv, light commercial, light commercial vehicle, panel van, cargo van, delivery van,
        box van, small van, medium van, large van, light van, light truck, light duty truck, pickup,
        pickup truck, ute, minibus, n1, transporter, kleintransporter, lieferwagen, kastenwagen,
        fourgon, fourgonnette, camionnette, utilitaire, vul, furgoneta, furgón, furgone,
        bestelwagen, bestelbus""",
    VehicleType("truck", True, 9.0, 2.3, 2.0, 2.4, "diesel", 28_000, 0.06, 3.4, 4.0): """
        lorry, lorries, hgv, heavy goods vehicle, heavy truck, heavy duty, heavy duty truck,
        medium duty truck, box truck, rigid, artic, semi, semi truck, tractor unit, tractor trailer,
        tipper, n2, n3, lkw, lastwagen, sattelzug, camion, poids lourd, camión, caminhão,
        vrachtwagen""",
    VehicleType("bus", True, 12.0, 2.3, 2.0, 2.4, "diesel", 16_000, 0.07, 3.2, 4.0): """
        coach, city bus, school bus, transit bus, omnibus, m3, autobus, autobús, autocar, ônibus,
        reisebus, linienbus""",
}


def _words(name: str) -> list[str]:
    return re.findall(r"[^\s_-]+", name_key(name))


_BY_NAME = {
    "".join(_words(name)) + plural: kind
    for kind, names in TYPES.items()
    for name in [str(kind.name), *names.split(",")]
    for plural in ("", "s", "es")
}


@lru_cache(maxsize=1024)
def vehicle_type(name: str | None) -> VehicleType:
    """The type that a name stands for. A name that is not known is a type of its own.

    >>> vehicle_type("HGV").name, vehicle_type("Road  Sweeper").name
    ('truck', 'road sweeper')
    """
    words = _words(name or "")
    return _BY_NAME.get("".join(words)) or replace(CAR, name=" ".join(words) or None, known=False)


def require_known(name: str | None, own: Iterable[str | None]) -> None:
    """Refuse a type that would mean nothing, since it is neither built in nor a user's ``own``."""
    names = dict.fromkeys(filter(None, [*(kind.name for kind in TYPES), *own]))
    if name and vehicle_type(name).name not in names:
        raise UsageError(f'"{name}" is not a type of vehicle. Use one of: {", ".join(names)}.')
