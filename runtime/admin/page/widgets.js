// The small pieces, and the ways of writing figures, that all views share.

const count = (number) => number.toLocaleString("en");
const percent = (ratio) => `${count(Math.round(ratio * 100))}%`;
const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
const clockTime = (time) => new Date(time).toLocaleTimeString("en-GB");
const fullName = ({ namespace, name }) => namespace ? `${namespace}/${name}` : name;
const change = ({ current, desired }) => count(current) + (current === desired ? "" : ` → ${count(desired)}`);

function duration(seconds) {
  if (seconds < 1) {
    return `${Math.round(seconds * 1000)} ms`;
  }
  return seconds < 120 ? `${seconds.toFixed(1)} s` : `${count(Math.round(seconds / 60))} min`;
}

// The tones are good, warn, bad, info and plain.
const badge = (tone, text) => h("span", { class: `badge ${tone}` }, text);
const quiet = (...text) => h("p", { class: "quiet" }, text);
const emptyState = (title, advice) => h("div", { key: "empty", class: "empty" }, h("strong", {}, title), quiet(advice));

// A column is {title, cell(row), numeric}.
function table(columns, rows, keyOf) {
  const style = (column) => ({ class: column.numeric && "number" });
  return h("table", {},
    h("thead", {}, h("tr", {}, columns.map((column) => h("th", style(column), column.title)))),
    h("tbody", {}, rows.map((row) =>
      h("tr", { key: keyOf(row) }, columns.map((column) => h("td", style(column), column.cell(row)))))));
}

function shownOf(shown, total) {
  return shown < total && quiet(`The first ${count(shown)} of ${count(total)}. Search to find the others.`);
}
