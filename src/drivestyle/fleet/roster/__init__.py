"""A fleet's roster: the type of each vehicle, and who drove it when."""

from drivestyle.fleet.roster.roster import Roster, read_roster

__all__ = ["Roster", "read_roster"]
