// The groups, a ranking for each vehicle type, those who are in none, and the use of the vehicles.
const pageAddress = name => PAGES.get(name).split("/").map(encodeURIComponent).join("/");
const showDriver = row => go({driver: row.driver, trip: null, event: null, find: null, "trips.page": null}, NAMES.length > 1 ? "driver" : "search");

function who(rows) {
  const has = kind => rows.some(row => row.kind === kind);
  return !has("vehicle") ? "Driver" : has("driver") ? "Driver or vehicle" : "Vehicle";
}

function nameColumn(rows, {typed = false, brief = false} = {}) {
  const title = who(rows);
  const facts = row => [typed && row.vehicle_type, row.group, row.kind === "vehicle" && title !== "Vehicle" && "vehicle", !brief && coarseness(row)];
  return {title, key: "driver", className: "name", cell: (row, id) => block(
    picker(id, row.driver), small(facts(row).filter(Boolean).join(", ")),
    !brief && PAGES.has(row.driver) ? make("small", {className: "screen"}, make("a", {id: `${id}-page`, href: pageAddress(row.driver)}, "Own page")) : null)};
}

const scoreColumn = rows => ({title: "Score (95% interval)", key: "score", down: true, cell: intervals(rows)});
const styleColumn = {title: "Style", key: "style", cell: row => badge(row.style)};
const distanceColumn = number("Distance", "distance_km", row => block(far(row.distance_km),
  small(row.trips && make("span", {title: row.trip_styles ?? ""}, counted(row.trips, "trip"))),
  small(row.scored_share < 0.95 ? `${percent(row.scored_share)} scored` : null)));
const rateOf = row => row.events_per_100km == null || row.distance_km < DATA.minRatedKm ? null
  : `${fixed(row.events_per_100km * DATA.unitKm, 1)} per 100\u00a0${DISTANCE}`;

function eventCounts(row) {
  const seen = Object.keys(KINDS).filter(kind => row[kind] != null);
  if (!seen.length && row.events_per_hour != null) return `${fixed(row.events_per_hour, 1)} an hour`;
  if (!seen.length) return "cannot be seen";
  const where = kind => row[`${kind}_km`] < 0.8 * row.distance_km ? ` in the ${far(row[`${kind}_km`])} that show it` : "";
  const happened = seen.filter(kind => row[kind]).map(kind => block(`${fixed(row[kind])} ${KINDS[kind].short}${where(kind)}`));
  return block(...happened, happened.length ? small(rateOf(row)) : "none seen");
}
const eventsColumn = {title: "Events", key: "events_per_100km", down: true, className: "events", cell: eventCounts};
const rankColumn = {title: "Rank", key: "rank", className: "number", cell: row => block(fixed(row.rank),
  small(row.rank_low < row.rank_high ? `${fixed(row.rank_low)}–${fixed(row.rank_high)}` : null))};
const whyColumn = {title: "Why", className: "why", cell: row =>
  block(row.why, small(row.advice), make(row.why ? "small" : "span", {className: "caveat"}, row.note))};

function drawRanking({ranking, state}) {
  const matches = matcher(state.get("name")), rows = ranking.filter(row => matches(row.driver, row.group));
  const section = (name, heading, columns, own, sort) => make("section", {}, heading && make("h3", {}, heading),
    list(name, columns, own, {sort, pick: showDriver, whole: true, cards: true}));
  const ranked = rows.filter(row => row.rank != null), unranked = rows.filter(row => row.rank == null);
  byId("drivers").replaceChildren(...TYPES.flatMap((type, at) => {
    const own = ranked.filter(row => row.vehicle_type === type);
    const columns = [nameColumn(own), rankColumn, styleColumn, scoreColumn(own), distanceColumn, eventsColumn, whyColumn];
    return own.length ? [section(`ranking${at}`, TYPED ? `${typeName(type)}: ${fixed(own.length)} ranked` : null, columns, own, "rank")] : [];
  }));
  byId("unranked").replaceChildren(unranked.length ? section("unranked", `Not ranked: ${fixed(unranked.length)}`,
    [nameColumn(unranked, {typed: true}), styleColumn, scoreColumn(unranked), distanceColumn, eventsColumn, whyColumn], unranked, "driver") : "");
  byId("drivers-note").textContent = !rows.length ? (ranking.length ? "No name matches." : "Nobody drove mainly in this group in this period.")
    : ranked.length ? `Rank 1 is the gentlest of the whole fleet. ${TYPED ? "Each vehicle type is ranked apart." : "No vehicle types were given, so all are ranked together."} Pick a name for its weeks and trips.`
    : ranking.some(row => row.kind) ? "Nobody here is ranked."
    : "No driver is ranked. To rank drivers, give the logs a driver column or a sub-folder for each driver.";
  byId("find-driver").hidden = RANKING.length < 2;
  drawUsage(rows);
}

// Style and idling are told in money where there is a price, and otherwise in litres or kWh.
function energyColumns(rows) {
  const has = key => rows.some(row => row[key] != null);
  const units = [["fuel_l", "l"], ["energy_kwh", "kWh"]].filter(([key]) => has(key));
  if (!units.length) return [];
  const used = (row, part, format) => units.flatMap(([key, unit]) => row[part + key] == null ? [] : [`${format(row[part + key])}\u00a0${unit}`]).join(", ") || "–";
  const part = (title, prefix, format) => number(title, prefix + (has("cost") ? "cost" : units[0][0]), row =>
    row[`${prefix}cost`] == null ? used(row, prefix, format) : block(format(row[`${prefix}cost`]), small(used(row, prefix, format))));
  return [
    number("Used", units[0][0], row => block(used(row, "", amount),
      small(row.energy_error == null ? null : row.energy_error >= 0.02 ? `estimate, ±${percent(row.energy_error)}` : "logged"))),
    number("CO₂ (kg)", "co2_kg", row => amount(row.co2_kg)),
    ...has("cost") ? [number("Cost", "cost", row => amount(row.cost))] : [],
    part("Due to style", "style_", signed), part("Long idling", "idle_", amount),
  ];
}

function drawUsage(rows) {
  const energy = energyColumns(rows), night = rows.some(row => row.night_share != null);
  const mix = row => row.urban_share == null ? "–" : ["urban", "rural", "motorway"].map(road => fixed(100 * row[`${road}_share`])).join(" / ");
  byId("usage-note").textContent = [
    `Roads are told by speed: up to ${fast(60)}, up to ${fast(90)}, and above. Idling is standing with the engine not known to be off.`,
    night ? "Night is from 22:00 to 05:00." : "The local time is not known, so there is no share of night driving.",
    rows.some(row => row.energy_error >= 0.2) && "Estimates are from the speed, for a level road and, unless the roster gives them, the usual fuel and mass of the vehicle's type.",
    energy.length && "The part due to style is a rough estimate, beside ordinary driving at the same speeds; a minus is a saving. Long idling is in stops of two minutes or more.",
  ].filter(Boolean).join(" ");
  byId("usage").replaceChildren(rows.length ? list("usage", [
    nameColumn(rows, {typed: true, brief: true}), number("Hours", "hours", row => amount(row.hours)),
    number("Idling (min)", "idle_s", row => fixed(row.idle_s == null ? null : row.idle_s / 60)),
    ...night ? [number("Night", "night_share", row => percent(row.night_share))] : [],
    number("Town / rural / motorway (%)", "motorway_share", mix), ...energy,
  ], rows, {size: 10, sort: energy.length ? `-${energy.at(-2).key}` : "-hours", pick: showDriver, whole: true, cards: true}) : "");
}

function drawGroups({period, group}) {
  const rows = period.groups;
  byId("groups").hidden = !rows.length;
  byId("groups-list").replaceChildren(list("groups", [
    {title: "Group", key: "group", className: "name", cell: (row, id) => block(picker(id, row.group), small(row.vehicle_type))},
    number("Drivers", "drivers"), scoreColumn(rows), distanceColumn,
    number("Events", "events_per_100km", row => rateOf(row) ?? "–"), ...energyColumns(rows),
  ], rows, {sort: "-score", whole: true, cards: true, chosen: rows.find(row => row.group === group), pick: row => showGroup(row.group)}));
}
const showGroup = group => go({group, driver: null, trip: null, event: null}, "group");
