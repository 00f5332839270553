import pickle

import pytest

from drivestyle.errors import UsageError
from drivestyle.features.events import ThresholdRules, Thresholds
from drivestyle.features.vehicles import vehicle_type


@pytest.mark.parametrize(
    ("typed", "name"),
    [(" VAN ", "van"), ("Pick-up", "van"), ("Lorry", "truck"), ("Buses", "bus"), ("PKW", "car")],
)
def test_synonyms_are_one_type(typed, name):
    assert (vehicle_type(typed).name, vehicle_type(typed).known) == (name, True)


def test_an_unknown_type_is_its_own_group_with_a_cars_values():
    kind = vehicle_type("Road_Sweeper")
    assert (kind.name, kind.known, kind.power_w_per_kg) == ("road sweeper", False, None)
    assert ThresholdRules().for_type(kind.name) == Thresholds() == ThresholdRules().for_type(None)
    assert vehicle_type(None).name is None


def test_the_narrowest_rule_counts():
    rules = ThresholdRules.of(
        {"LCV.harsh_braking": "2.5", "harsh_braking": 3.5, "7.5t.speeding": 5}
    )
    assert [rules.for_type(name).harsh_braking for name in ("van", "bus", None)] == [2.5, 3.5, 3.5]
    assert rules.for_type("truck").harsh_cornering < rules.for_type("car").harsh_cornering
    assert (rules.for_type("7.5T").speeding, rules.types) == (5, ["7.5t", "van"])
    same = ThresholdRules.of({"7.5t.speeding": 5, "harsh_braking": 3.5, "van.harsh_braking": 2.5})
    assert repr(pickle.loads(pickle.dumps(rules))) == repr(same)


@pytest.mark.parametrize(
    "wrong",
    [
        {"van.braking": 3},
        {"van": 3},
        {"van.speeding": None},
        {"speeding": "nan"},
        {"hgv.speeding": 1, "truck.speeding": 2},
    ],
)
def test_wrong_rules_are_refused(wrong):
    with pytest.raises(UsageError):
        ThresholdRules.of(wrong)
