"""A fleet's own reference: its ordinary driving by speed, type of vehicle and place."""

from drivestyle.roads.reference.model import FleetReference, load_reference

__all__ = ["FleetReference", "load_reference"]
