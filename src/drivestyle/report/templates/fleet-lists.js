// The totals and the list of trips.
const tile = (value, label) => make("div", {}, make("b", {}, fixed(value)), label);
const tripsByStyle = new Map(DATA.totals.styles);
byId("totals").append(
  tile(DATA.totals.trips, DATA.totals.trips === 1 ? "trip" : "trips"), tile(DATA.totals.km, "km"),
  ...[...DATA.styles, "unknown"].map(style => tile(tripsByStyle.get(style) ?? 0, badge(style))));

const number = (title, key, digits, className = "") =>
  ({title, key, className: `number ${className}`, cell: row => fixed(row[key], digits)});
function who(rows) {
  const has = kind => rows.some(row => row.kind === kind);
  return !has("vehicle") ? "Driver" : has("driver") ? "Driver or vehicle" : "Vehicle";
}
const verdict = [
  {title: "Style", key: "style", cell: row => badge(row.style)},
  number("Score", "score", 1),
  {title: "95% interval", cell: interval},
];
const why = withAdvice => ({title: "Why", className: "wide why", cell: row =>
  make("div", {}, row.why, withAdvice ? make("small", {}, row.advice) : null,
    make(row.why ? "small" : "span", {className: "caveat"}, row.note))});

for (const trip of DATA.trips) {
  const seen = Object.keys(KINDS).filter(kind => kind in trip);
  trip.event_count = seen.length ? seen.reduce((sum, kind) => sum + trip[kind], 0) : null;
}
const listTrips = pagedTable(byId("trips"), [
  {title: "Trip", key: "trip", cell: trip => make("div", {}, make("button", {}, trip.trip), make("small", {}, trip.counted_for == null ? "a copy, not counted" : null))},
  ...RANKING.some(row => row.kind) ? [{title: who(RANKING), key: "counted_for", className: "medium driver", cell: trip => trip.counted_for}] : [],
  ...verdict, number("km", "distance_km", 1, "medium"), number("Events", "event_count", 0, "medium"), why(false),
], {
  size: 10, key: "score", descending: true, chosen: trip => trip === shownTrip,
  empty: DATA.allTrips ? undefined : "None of the trips detailed here matches. Every trip is in trips.csv, and a driver's own page has their worst moments.",
  pick(trip) {
    showTrip(trip);
    byId("detail").scrollIntoView({behavior: "smooth"});
  },
});

function filterTrips() {
  const text = byId("search").value.toLowerCase(), name = chosenName();
  const found = trip => [trip.trip, trip.driver, trip.vehicle, trip.vehicle_type, trip.style].join(" ").toLowerCase().includes(text);
  const rows = DATA.trips.filter(trip => (name == null || trip.counted_for === name) && found(trip));
  const [first] = listTrips(rows);
  byId("detail").hidden = !first;
  if (first && !rows.includes(shownTrip)) {
    showTrip(first);
    listTrips(rows);
  }
}

const pageAddress = row => row.page.split("/").map(encodeURIComponent).join("/");
function focusOnDriver() {
  const row = RANKING.find(row => row.driver === chosenName());
  byId("own-page").hidden = !row?.page;
  if (row?.page) byId("own-page").href = pageAddress(row);
  drawWeeks();
  filterTrips();
}
for (const name of ["The whole fleet", ...NAMES]) byId("driver").append(new Option(name));
byId("focus").hidden = NAMES.length < 2;
byId("driver").onchange = focusOnDriver;
byId("search").oninput = filterTrips;
focusOnDriver();
