// The panel that explains one trip.
const versus = (what, unit, digits, factor = 1) => ([own, usual]) =>
  `${what} ${fixed(own * factor, digits)}${unit}; ordinary is ${fixed(usual * factor, digits)}`;
const CAUSES = {
  acceleration: {name: "Acceleration", detail: versus("Peaks average", " m/s²", 2)},
  braking: {name: "Braking", detail: versus("Peaks average", " m/s²", 2)},
  unsteadiness: {name: "Steadiness", detail: versus("Jerk averages", " m/s³", 2)},
  pedal: {name: "Pedal", detail: versus("Its share of the travel averages", "%", 0, 100)},
  speed: {name: "High speed"},
  bends: {name: "Fast bends"},
  headway: {name: "Close following"},
};
const FULL_BAR_POINTS = 15;
let shownTrip;

function pointsBar(points) {
  const width = Math.min(Math.abs(points) / FULL_BAR_POINTS, 1) * 50;
  const colour = colourOf(points > 0 ? "aggressive" : "cautious");
  return make("div", {className: "points"},
    make("div", {style: `left:${points > 0 ? 50 : 50 - width}%;width:${width}%;background:${colour}`}));
}

function causesOf(trip) {
  const points = cause => trip[`${cause}_points`];
  const detail = cause => trip[`${cause}_ordinary`] && CAUSES[cause].detail([trip[`${cause}_own`], trip[`${cause}_ordinary`]]);
  return table([
    {title: "Cause", cell: cause => make("div", {}, CAUSES[cause].name, make("small", {}, detail(cause)))},
    {title: "", cell: cause => pointsBar(points(cause))},
    {title: "Points from 50", className: "number", cell: cause => (points(cause) > 0 ? "+" : "") + fixed(points(cause), 1)},
  ], Object.keys(CAUSES).filter(cause => points(cause) != null));
}

function showEvents(trip) {
  const causes = Object.fromEntries((trip.events_note ?? "").split(/; (?=harsh_|speeding:)/).map(note => note.split(/: (.*)/)));
  const list = make("div");
  byId("events").replaceChildren(make("h3", {}, "Events"), table([
    {title: "Kind", cell: kind => make("div", {}, KINDS[kind].name, make("small", {}, causes[kind] && `Cannot be seen: ${causes[kind]}`))},
    {title: "Count", className: "number", cell: kind => fixed(trip[kind])},
  ], Object.keys(KINDS)), list,
  make("small", {}, trip.events.length < trip.event_count ? `The first ${fixed(trip.events.length)} are shown. The rest are in events.csv.` : null));
  if (!trip.events.length) return;
  pagedTable(list, [
    {title: "At (min)", cell: event => clock(event[1])},
    {title: "Event", cell: event => make("div", {}, KINDS[event[0]].name, make("small", {}, fromTracker(event) ? "Reported by the tracker" : null))},
    {title: "Peak", className: "number", cell: peakOf},
  ], {size: 5})(trip.events);
}

function dynamicsOf(trip) {
  const bins = {urban: "Up to 60", rural: "60 to 90", motorway: "Above 90"};
  return table([
    {title: "km/h", className: "number", cell: bin => bins[bin]},
    {title: "v·a 95% (m²/s³)", className: "number", cell: bin => fixed(trip[`${bin}_va95`], 1)},
    {title: "RPA (m/s²)", className: "number", cell: bin => fixed(trip[`${bin}_rpa`], 3)},
    {title: "Verdict", cell: bin => trip[`${bin}_dynamics`].replace("unknown: ", "")},
  ], Object.keys(bins));
}

// One lane a behaviour, on the same time axis as the speed above it.
function showBehaviours(trip) {
  const tags = DATA.tags.filter(tag => trip[`tag_${tag}`] != null);
  const percent = windows => 100 * windows * WINDOW_S / trip.duration_s;
  const mark = ([from, to]) => make("div", {
    style: `left:${percent(from)}%;width:${percent(to - from)}%`,
    title: `${clock(from * WINDOW_S)} to ${clock(to * WINDOW_S)} min`,
  });
  byId("behaviours").hidden = !tags.length;
  byId("behaviours").replaceChildren(make("h3", {}, "Behaviours"), ...tags.flatMap(tag => [
    make("small", {}, make("b", {}, tag), ` ${fixed(100 * trip[`tag_${tag}`])}% of the driving`),
    make("div", {className: "lane"}, ...trip.sketch.tags[tag].map(mark)),
  ]), make("div", {className: "ends soft"}, make("span", {}, "0:00"), make("span", {}, `${clock(trip.duration_s)} min`)));
}

function showTrip(trip) {
  shownTrip = trip;
  const scored = trip.score != null, explained = trip.why != null, hasSpeed = trip.max_speed_kmh != null;
  byId("trip-name").textContent = trip.trip;
  byId("trip-facts").textContent = [
    trip.driver && `Driven by ${trip.driver}`, trip.vehicle && `vehicle ${trip.vehicle}`, trip.vehicle_type,
    trip.start_time?.replace("T", " "), `${fixed(trip.duration_s / 60)} min`, hasSpeed && `${fixed(trip.distance_km, 1)} km`,
    hasSpeed ? `top speed ${fixed(trip.max_speed_kmh)} km/h` : "no speed", explained && `${fixed(100 * trip.scored_share)}% of the distance scored`,
    coarseness(trip), trip.counted_for == null && "a copy, not counted",
  ].filter(Boolean).join(" · ");
  byId("trip-verdict").replaceChildren(
    make("b", {}, badge(trip.style), scored ? `, score ${fixed(trip.score, 1)}` : null),
    scored ? ` (${range(trip)}). ` : "",
    ...explained ? [trip.why, make("br"), make("b", {}, "What to change: "), trip.advice] : [],
    make("small", {}, trip.note));
  for (const id of ["trace", "events", "dynamics"]) byId(id).hidden = !hasSpeed;
  showBehaviours(trip);
  byId("causes").hidden = !explained;
  byId("causes").replaceChildren(make("h3", {}, DATA.learntScores ? "Against ordinary driving" : "What made the score"), causesOf(trip));
  byId("route-box").hidden = !trip.sketch.route;
  showEvents(trip);
  byId("dynamics").replaceChildren(make("h3", {}, "EU trip dynamics"), dynamicsOf(trip),
    make("small", {}, "The limits of the real-driving-emissions test, on speed times acceleration (v·a) and relative positive acceleration (RPA)."));
  drawCharts(trip);
}
