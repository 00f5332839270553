// What the report opens with: the totals, whom to coach, who changed, and the severest events.
const NAMED = RANKING.some(row => row.kind), NO_NAMES = "The logs name no driver or vehicle.";

function drawTotals({period, group, ranking}) {
  const tile = (value, label) => block(make("b", {}, value), label);
  // A driver is listed in one group, but each trip counts in its own.
  const pooled = group == null ? ranking : period.groups.filter(row => row.group === group);
  const styles = period.styles.filter(row => group == null || row.group === group), trips = total(pooled, "trips") ?? 0;
  const having = style => total(styles.filter(row => row.style === style), "len") ?? 0;
  byId("totals").replaceChildren(
    tile(fixed(trips), trips === 1 ? "trip" : "trips"), tile(pooled.some(row => row.distance_km != null) ? fixed(local(total(pooled, "distance_km"))) : "–", DISTANCE),
    tile(amount(total(pooled, "hours") ?? 0), "hours"),
    ...[...DATA.styles, "unknown"].map(style => tile(fixed(having(style)), badge(style))));
}

function drawCoach({ranking}) {
  const rows = ranking.filter(row => row.coach), scored = ranking.filter(row => row.kind && row.score != null);
  const highest = scored.reduce((a, b) => b.score > a.score ? b : a, scored[0]);
  byId("coach-note").textContent = rows.length
    ? "Harsher than ordinary beyond doubt, and either aggressive or clearly among the harshest fifth. A score of 50 is ordinary."
    : highest ? `Nobody stands out beyond doubt. The highest score is ${fixed(highest.score, 1)} (${range(highest)}), for ${highest.driver}; 50 is ordinary.`
    : NAMED ? "No driver has a score here." : NO_NAMES;
  byId("coach-list").replaceChildren(rows.length ? list("coach", [
    nameColumn(rows, {typed: true}), scoreColumn(rows),
    {title: "On what", className: "why advice", cell: row => block(make("b", {}, row.advice), small(row.why))},
  ], rows, {size: 5, sort: "-score", pick: showDriver, whole: true, cards: true}) : "");
}

function drawChanged({period, ranking}) {
  const compared = ranking.filter(row => row.trend), rows = compared.filter(row => ["improved", "slipped"].includes(row.trend));
  const people = rows => fixed(new Set(rows.map(row => row.driver)).size);
  const days = period.compared && `${daysName(period.compared[1])}, against ${daysName(period.compared[0])}.`;
  byId("changed-note").textContent = !NAMED ? NO_NAMES : !days ? "This needs logs with dates, from two days or more."
    : !compared.length ? `${days} Nobody drove enough in both.`
    : `${days} Of ${people(compared)} who drove in both, ${rows.length ? people(rows) : "none"} changed beyond doubt.`;
  byId("changed-list").replaceChildren(rows.length ? list("changed", [
    nameColumn(rows, {typed: true, brief: true}),
    {title: "Trend", key: "trend", cell: row => make("span", {className: row.trend}, row.trend)}, number("Points", "change", changeOf),
  ], rows, {size: 5, sort: "-change", pick: showDriver, whole: true}) : "");
}

function drawSeverest({trips, ranking}) {
  const events = trips.filter(trip => trip.counted_for != null).flatMap(trip => trip.events.slice(0, 5));
  events.sort((a, b) => (b.severity ?? 1) - (a.severity ?? 1));
  const seen = [...ranking, ...trips.filter(trip => trip.scored_km)].some(row => Object.keys(KINDS).some(kind => row[kind] != null));
  const any = !DATA.allTrips && ranking.some(row => Object.keys(KINDS).some(kind => row[kind]));
  byId("severest-note").textContent = events.length ? "By how far they passed their threshold. Pick one to see it close up."
    : any ? "None is among the trips detailed here. All are in events.csv." : seen ? "None was seen." : "These logs cannot show events.";
  byId("severest-list").replaceChildren(events.length ? list("severest", [
    {title: "Event", cell: (event, id) => block(picker(id, KINDS[event.kind].name), small(whenOf(event)))},
    {title: NAMED ? who(RANKING) : "Trip", cell: ({trip}) => trip.driver || trip.vehicle ? trip.counted_for : trip.trip},
    {title: "Peak", className: "number", cell: event => block(peakOf(event), small(speedsOf(event)))},
  ], events.slice(0, 5), {pick: showEvent}) : "");
}

function drawCoaching({group}) {
  if (!DATA.changes) return;
  const members = new Set(RANKING.filter(row => row.group === group).map(row => row.driver));
  const rows = rowsOf(DATA.changes), all = rows.pop();
  const verdict = {improved: "Coaching helped", slipped: "The coached drivers got worse"}[all.verdict] ?? "No clear effect so far";
  byId("programme").replaceChildren(...all.verdict ? [make("b", {}, `${verdict}: ${signed(all.change)} points`),
    ` (95% interval ${signed(all.change_low)} to ${signed(all.change_high)}). This is ${all.note} in the whole fleet, against ${fixed(all.compared_with)} who were not.`] : ["Nobody who was coached can be compared yet."]);
  const score = (title, key) => number(title, key, row => fixed(row[key], 1));
  byId("coaching-list").replaceChildren(list("coaching", [
    {title: who(RANKING), key: "driver", className: "name", cell: row => row.driver},
    {title: "Coached on", key: "coached_on", cell: row => dayName(row.coached_on * 86400000)},
    score("Before", "score_before"), score("Expected", "score_expected"), score("After", "score_after"), number("Change", "change", changeOf),
    {title: "Verdict", key: "verdict", cell: row => make("span", {className: row.verdict ?? "caveat"}, row.verdict ?? row.note)},
  ], rows.filter(row => group == null || members.has(row.driver)), {size: 10, sort: "change", whole: true, cards: true}));
}
