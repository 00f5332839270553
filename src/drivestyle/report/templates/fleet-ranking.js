// A ranking for each vehicle type, and those who are in none.
function eventRate(driver) {
  const all = Object.keys(KINDS).reduce((sum, kind) => sum + driver[`${kind}_per_100km`], 0);
  const more = all > driver.events_per_100km + 0.05 ? `${fixed(all, 1)} of all kinds` : null;
  return make("div", {}, fixed(driver.events_per_100km, 1), make("small", {}, more));
}

function nameColumn(rows) {
  const title = who(rows);
  return {title, key: "driver", className: "driver", cell: row => make("div", {},
    make("button", {}, row.driver),
    make("small", {}, [row.kind === "vehicle" && title !== "Vehicle" && "vehicle", coarseness(row)].filter(Boolean).join(", ")),
    make("small", {}, row.page && make("a", {href: pageAddress(row)}, "Own page")))};
}
const rankColumn = {...number("Rank", "rank", 0), cell: row => make("div", {}, fixed(row.rank),
  make("small", {title: "The ranks that the intervals allow"}, row.rank_low < row.rank_high ? `${fixed(row.rank_low)}–${fixed(row.rank_high)}` : null))};
const extent = [
  {...number("Trips", "trips", 0, "medium"), cell: row => make("span", {title: row.trip_styles}, fixed(row.trips))},
  number("km", "distance_km", 0, "medium"),
  {...number("Scored", "scored_share", 0, "wide"), cell: row => `${fixed(100 * row.scored_share)}%`},
  {...number("Events/100 km", "events_per_100km", 1, "medium"), cell: eventRate},
];

// Returns the function that narrows the list to the names with some text in them.
function listDrivers(parent, heading, rows, columns, key) {
  const holder = make("div"), section = make("section", {}, heading && make("h3", {}, heading), holder);
  parent.append(section);
  const show = pagedTable(holder, columns, {
    size: 20, key,
    pick(row) {
      byId("driver").selectedIndex = NAMES.indexOf(row.driver) + 1;
      focusOnDriver();
      byId(NAMES.length > 1 ? "focus" : "search").scrollIntoView({behavior: "smooth"});
    },
  });
  return text => {
    section.hidden = !show(rows.filter(row => row.driver.toLowerCase().includes(text))).length;
    return !section.hidden;
  };
}

const ranked = RANKING.filter(row => row.rank != null), unranked = RANKING.filter(row => row.rank == null);
const lists = TYPES.map(type => ranked.filter(row => row.vehicle_type === type)).filter(rows => rows.length).map(rows =>
  listDrivers(byId("drivers"), TYPED ? `${typeName(rows[0].vehicle_type)}: ${fixed(rows.length)} ranked` : null,
    rows, [rankColumn, nameColumn(rows), ...verdict, ...extent, why(true)], "rank"));
if (unranked.length) {
  lists.push(listDrivers(byId("unranked"), `Not ranked: ${fixed(unranked.length)}`, unranked, [
    nameColumn(unranked),
    ...TYPED ? [{title: "Type", key: "vehicle_type", className: "medium", cell: row => row.vehicle_type}] : [],
    ...verdict.slice(0, 2), ...extent,
    {title: "Cause", className: "why", cell: row => make("div", {}, row.note, make("small", {className: "wide"}, [row.why, row.advice].join(" ")))},
  ], "driver"));
}

const rankingNote = ranked.length
  ? `Rank 1 is the gentlest. ${TYPED ? "Each vehicle type is ranked apart." : "No vehicle types were given, so all are ranked together."} Pick a name for its weeks and trips.`
  : RANKING.some(row => row.kind) ? "Nobody is ranked."
  : "No driver is ranked. To rank drivers, give the logs a driver column or a sub-folder for each driver.";
function filterDrivers() {
  const text = byId("find-driver").value.trim().toLowerCase();
  byId("drivers-note").textContent = lists.filter(narrow => narrow(text)).length ? rankingNote : "No name matches.";
}
byId("find-driver").hidden = RANKING.length <= 10;
byId("find-driver").oninput = filterDrivers;
filterDrivers();
