// Tables. A column is {title, cell(row, id), className, key}. One with a key can be sorted by, and
// starts from its highest value if it is marked `down`. On a narrow screen, each row of a list
// becomes a card, whose cells take their labels from the titles.
function table(columns, rows, {heading = column => column.title, id = () => null, decorate = () => {}} = {}) {
  return make("table", {},
    make("thead", {}, make("tr", {}, ...columns.map(column => make("th", {scope: "col", className: column.className ?? ""}, heading(column))))),
    make("tbody", {}, ...rows.map((row, at) => {
      const line = make("tr", {}, ...columns.map(column => {
        const cell = make("td", {className: column.className ?? ""}, column.cell(row, id(at)));
        cell.dataset.title = column.title;
        return cell;
      }));
      decorate(line, row);
      return line;
    })));
}

const picker = (id, text) => make("button", {id}, text);
const number = (title, key, cell = row => fixed(row[key])) => ({title, key, down: true, className: "number", cell});

// A sortable table shown a page at a time. Its order and page are in the address, under its name.
// Every control has an id that outlives a redraw, so that it can get the focus back.
function list(name, columns, rows, {size = 20, sort, pick, chosen, whole = false, cards = false}) {
  sort = view.state.get(`${name}.sort`) ?? sort ?? "";
  const key = sort.replace(/^-/, ""), sign = key === sort ? 1 : -1;
  const compare = (a, b) => typeof a === "string" ? COLLATOR.compare(a, b) : a - b;
  rows = rows.toSorted((a, b) => (a[key] == null) - (b[key] == null) || (a[key] == null ? 0 : sign * compare(a[key], b[key])));
  if (whole && view.printing) size = Math.max(rows.length, 1);
  const last = Math.ceil(rows.length / size) - 1;
  const page = Math.max(Math.min(parseInt(view.state.get(`${name}.page`)) || 0, last), 0);
  const from = page * size, to = Math.min(from + size, rows.length);
  const sortBy = column => () => stay({
    [`${name}.sort`]: (column.key === key ? sign > 0 : column.down) ? `-${column.key}` : column.key, [`${name}.page`]: null,
  });
  const drawn = table(columns, rows.slice(from, to), {
    // A browser leaves buttons out of the headings that it repeats on each printed page.
    heading: column => column.key && !view.printing ? make("button", {id: `${name}-by-${column.key}`, onclick: sortBy(column)}, column.title) : column.title,
    id: at => `${name}-row-${from + at}`,
    decorate(line, row) {
      if (!pick) return;
      line.className = row === chosen ? "pick chosen" : "pick";
      line.onclick = event => event.target.closest("a") || pick(row);
    },
  });
  drawn.classList.toggle("cards", cards);
  drawn.rows[0].cells[columns.findIndex(column => column.key === key)]?.setAttribute("aria-sort", sign < 0 ? "descending" : "ascending");
  // A button that is disabled in earnest would drop the focus.
  const turn = (text, to) => make("button", {
    id: `${name}-${text}`, ariaDisabled: to < 0 || to > last, onclick: () => to >= 0 && to <= last && stay({[`${name}.page`]: to || null}),
  }, text);
  return block(make("div", {className: "scroll"}, drawn), last > 0 ? make("div", {className: "pager"},
    turn("Previous", page - 1), turn("Next", page + 1), make("span", {className: "soft"}, `${from + 1}–${to} of ${fixed(rows.length)}`)) : null);
}
