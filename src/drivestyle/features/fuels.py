"""What vehicles run on: each fuel's names, energy and CO2, and how well it is turned into work."""

from dataclasses import dataclass

from drivestyle.tables.words import entries, plain, words_of


@dataclass(frozen=True)
class Fuel:
    """A fuel with its usual drivetrain. Amounts are in litres, or in kWh for ``electric``.

    Attributes
    ----------
    name : str
    kwh, co2_kg : float
        The energy in one unit, and what comes out of the tailpipe for it.
    efficiency : float
        The share of each further unit of energy that reaches the wheels.
    idle_kw, running_kw : float
        What a car takes for itself when standing, and when moving.
    recovered : float
        The share of the energy of braking that comes back to the wheels.
    air_g : float or None
        The air that burns one unit, if the engine holds that mixture. A diesel does not.
    """

    name: str
    kwh: float
    co2_kg: float
    efficiency: float
    idle_kw: float
    running_kw: float
    recovered: float = 0.0
    air_g: float | None = None


PETROL = Fuel("petrol", 8.9, 2.35, 0.33, 7.0, 12.0, air_g=14.7 * 745)
DIESEL = Fuel("diesel", 9.9, 2.69, 0.37, 6.0, 11.0)
ELECTRIC = Fuel("electric", 1.0, 0.0, 0.85, 1.0, 1.0, recovered=0.6)
FUELS = {
    PETROL: """
        gasoline, unleaded, unleaded petrol, regular, premium, super, e5, e10, benzin, benzine,
        essence, gasolina, benzina, benzyna, бензин, 汽油""",
    DIESEL: "derv, b7, gazole, gasoil, gasóleo, gasolio, дизель, 柴油",
    ELECTRIC: """
        electricity, battery, battery electric, ev, bev, elektro, strom, électrique, eléctrico,
        elettrico, elektrisch, 电动""",
    Fuel("hybrid", 8.9, 2.35, 0.33, 1.5, 5.0, 0.5, PETROL.air_g): """
        hev, petrol hybrid, hybrid petrol, gasoline hybrid, full hybrid,
        hybride, híbrido, ibrido""",
    Fuel("lpg", 6.9, 1.55, 0.33, 7.0, 12.0): "autogas, propane, gpl, glp",
}
_BY_NAME = {plain(name): fuel for fuel, names in FUELS.items() for name in entries(names)}
_BY_NAME |= {fuel.name: fuel for fuel in FUELS}


def fuel_named(name: str) -> Fuel | None:
    """The fuel that a name stands for, if it is a known one.

    >>> fuel_named("Gasoline").name, fuel_named("hydrogen")
    ('petrol', None)
    >>> fuel_named("Diesel (Euro 6)").name, fuel_named("Petrol/Electric")
    ('diesel', None)
    """
    named = {_BY_NAME.get(plain(word)) for word in words_of(name)} - {None}
    # More words only give a grade of petrol or diesel, but a plug-in hybrid is another drivetrain.
    graded = named.pop() if named in ({PETROL}, {DIESEL}) else None
    return _BY_NAME.get(plain(name), graded)
