// The list of trips.
function drawTrips({listed, trip}) {
  const empty = DATA.allTrips ? "No trip matches." : "None of the trips detailed here matches. Every trip is in trips.csv, and a driver's own page has their worst moments.";
  const name = (row, id) => block(picker(id, row.trip), small(row.counted_for == null ? "a copy, not counted" : row.driver || row.vehicle ? row.counted_for : null));
  const has = key => DATA.trips.some(row => row[key] != null);
  byId("trips").replaceChildren(listed.length ? list("trips", [
    {title: "Trip", key: "trip", className: "name", cell: name},
    ...has("start_time") ? [{title: "Start", key: "start_time", down: true, className: "when", cell: row => timeIn(row) ?? "–"}] : [],
    styleColumn, scoreColumn(listed), number("Distance", "distance_km", row => far(row.distance_km)), number("Events", "event_count"),
    ...has("hardest_stop") ? [number("Hardest stop", "hardest_stop", row => row.hardest_stop ? `${fixed(row.hardest_stop, 1)}\u00a0m/s²` : row.harsh_braking === 0 ? "none harsh" : "–")] : [],
    {...whyColumn, cell: row => whyColumn.cell({...row, advice: null})},
  ], listed, {
    size: 10, sort: "-score", chosen: trip, cards: true,
    pick: row => go({trip: row.trip, event: null, "events.page": null}, "detail"),
  }) : make("p", {className: "soft"}, empty));
}
