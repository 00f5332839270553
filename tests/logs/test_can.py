"""CAN frames, against cantools' own encoder."""

import sys

import cantools
import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from drivestyle import read_trips
from drivestyle.errors import LogError
from drivestyle.logs.formats.can import _raw
from tests.logs.dialects import WRITERS, can_log
from tests.logs.drives import Drive, one_trip, save

DRIVE = Drive()
DBC = """VERSION ""
BO_ 256 Motion: 8 ECU
 SG_ Page M : 0|8@1+ (1,0) [0|0] "" X
 SG_ VehicleSpeed m1 : 15|16@0+ (0.01,0) [0|1] "km/h" X
 SG_ EngineSpeed m2 : 15|16@0+ (1,0) [0|0] "rpm" X
BO_ 2566844926 CCVS: 8 ECU
 SG_ WheelBasedVehicleSpeed : 8|16@1+ (0.00390625,0) [0|250] "km/h" X
BO_ 257 Other: 8 ECU
 SG_ VehSpdAvgDrvn : 0|16@1+ (0.01,0) [0|0] "km/h" X
BA_DEF_ BO_ "VFrameFormat" ENUM "StandardCAN","ExtendedCAN","reserved","J1939PG";
BA_DEF_DEF_ "VFrameFormat" "StandardCAN";
BA_ "VFrameFormat" BO_ 2566844926 3;
"""
DATABASE = cantools.database.load_string(DBC, strict=False)
READINGS = list(zip(DRIVE.time_s, DRIVE.kmh, strict=True))


@given(
    st.integers(0, 63),
    st.integers(1, 64),
    st.booleans(),
    st.booleans(),
    st.binary(min_size=8, max_size=8),
)
def test_bits_are_cut_as_cantools_cuts_them(start, length, little, signed, data):
    assume((start if little else start ^ 7) + length <= 64)
    layout = f"{start}|{length}@{int(little)}{'-' if signed else '+'}"
    text = f'VERSION ""\nBO_ 1 M: 8 E\n SG_ S : {layout} (1,0) [0|0] "" X\n'
    (message,) = cantools.database.load_string(text).messages
    ours = _raw(message.signals[0], np.frombuffer(data, np.uint8)[None], np.array([8]))
    assert ours[0] == float(message.decode(data)["S"])


@pytest.fixture
def read(tmp_path):
    def read(messages, **options):
        path = save(tmp_path / "a.log", can_log(".log", messages))
        return one_trip(path, dbc=save(tmp_path / "car.dbc", DBC), **options)

    return read


def test_multiplexed_big_endian_signals_and_all_ones(read):
    messages = []
    for at, kmh in READINGS:
        pages = (
            {"Page": 1, "VehicleSpeed": 655.35 if at == 50 else kmh},
            {"Page": 2, "EngineSpeed": 900},
        )
        messages += [(at, 256, DATABASE.encode_message(256, page, strict=False)) for page in pages]
    DRIVE.check(read(messages), 0.15)


def test_j1939_from_any_source_address(read):
    encode = DATABASE.get_message_by_name("CCVS").encode
    DRIVE.check(
        read([(at, 0x0CFEF117, encode({"WheelBasedVehicleSpeed": v})) for at, v in READINGS])
    )


def test_an_unknown_name_is_offered_and_can_be_chosen(read):
    messages = [(at, 257, DATABASE.encode_message(257, {"VehSpdAvgDrvn": v})) for at, v in READINGS]
    with pytest.raises(LogError, match="it may be VehSpdAvgDrvn"):
        read(messages)
    DRIVE.check(read(messages, columns={"speed": "VehSpdAvgDrvn"}))


@pytest.mark.parametrize(
    ("identifier", "start"),
    [
        (0x7E8, [6, 0x41, 0x0C, 0x0D, 0x0D, 0x0D]),
        (0x18DAF110, [3, 0x41, 0x0D]),
        (0x7E9, [4, 0x62, 0xF4, 0x0D]),
    ],
)
def test_kinds_of_obd_reply(read, identifier, start):
    DRIVE.check(read([(at, identifier, [*start, round(kmh)]) for at, kmh in READINGS]), 0.15)


def test_frames_that_need_a_dbc_say_so(tmp_path):
    path = save(tmp_path / "a.log", can_log(".log", [(0, 256, [1, 2])]))
    with pytest.raises(LogError, match="--dbc FILE"):
        read_trips(path)
    with pytest.raises(LogError, match="cannot be read as a DBC"):
        read_trips(path, dbc=path)


def test_a_missing_extra_is_named(tmp_path, monkeypatch):
    path = save(tmp_path / "a.blf", WRITERS["obd.blf"](DRIVE))
    monkeypatch.setitem(sys.modules, "can", None)
    with pytest.raises(LogError, match='extra "can"'):
        read_trips(path)
