// Trends by week: of each vehicle type, and of the chosen driver beside their types.
const FLEET_WEEKS = rowsOf(DATA.fleetWeeks);
const MOST_TYPES = PALETTE.length;
const dateOf = week => new Date(week.week * 86400000).toISOString().slice(0, 10);

function weeksOf(row) {
  const from = DATA.weeks.row.indexOf(row.at), to = DATA.weeks.row.lastIndexOf(row.at) + 1;
  return rowsOf(Object.fromEntries(Object.entries(DATA.weeks).map(([name, values]) => [name, from < 0 ? [] : values.slice(from, to)])));
}

function typesByDistance() {
  const km = new Map();
  for (const row of RANKING) km.set(row.vehicle_type, (km.get(row.vehicle_type) ?? 0) + row.distance_km);
  return [...km.keys()].sort((a, b) => km.get(b) - km.get(a));
}
const TYPES = typesByDistance();

function weekLine(weeks, measure, name, line) {
  const reach = (from, to) => weeks.map(week => week[to] - week[from]);
  return {
    name: asText(name), mode: "lines+markers", line, marker: {size: line.dash ? 4 : 6},
    x: weeks.map(dateOf), y: weeks.map(week => week[measure]), hoverinfo: "text",
    text: weeks.map(week => `Week of ${dateOf(week)}: ${fixed(week[measure], 1)}<br>Trips: ${fixed(week.trips)}, ${fixed(week.distance_km)} km`),
    ...measure === "score" && weeks[0]?.score_low !== undefined && {
      error_y: {array: reach("score", "score_high"), arrayminus: reach("score_low", "score"), thickness: 1, width: 0},
    },
  };
}

function drawWeeks() {
  if (!window.Plotly || !FLEET_WEEKS.length) return;
  const own = RANKING.filter(row => row.driver === chosenName());
  const types = own.length ? own.map(row => row.vehicle_type) : TYPES.slice(0, MOST_TYPES);
  const color = type => PALETTE[TYPES.indexOf(type) % PALETTE.length];
  const mondays = [...new Set(FLEET_WEEKS.map(dateOf))];
  byId("trend-events-box").hidden = FLEET_WEEKS.every(week => week.events_per_100km == null);
  for (const [id, measure] of [["trend-score", "score"], ["trend-events", "events_per_100km"]]) {
    plot(id, [
      ...types.map(type => weekLine(FLEET_WEEKS.filter(week => week.vehicle_type === type), measure, typeName(type),
        {color: color(type), ...own.length && {dash: "dot", width: 1}})),
      ...own.map(row => weekLine(weeksOf(row), measure, own.length > 1 ? `${row.driver} (${typeName(row.vehicle_type)})` : row.driver,
        {color: color(row.vehicle_type), width: 2.5})),
    ], {
      margin: {l: 36, r: 16, t: 8, b: 40}, showlegend: true, legend: {orientation: "h", y: 1, yanchor: "bottom"},
      xaxis: {type: "date", showgrid: false, ...mondays.length <= 8 && {tickvals: mondays, tickformat: "%-d %b<br>%Y"}},
      yaxis: {fixedrange: true, ...measure === "score" ? {autorangeoptions: {include: [40, 60]}} : {rangemode: "tozero"}},
    });
  }
}
