// What the nodes cost, what replacing some would save, and what blocks more.

const SAVING_COLUMN = { title: "Saving an hour", numeric: true, cell: (row) => price(row.hourlySaving) };

const REPLACEMENT_COLUMNS = [
  SAVING_COLUMN,
  { title: "Evictions", numeric: true, cell: (row) => count(row.evictions) },
  { title: "Replacement", prose: true, cell: (row) => explained("plain", row) },
];

const BLOCKER_COLUMNS = [
  SAVING_COLUMN,
  { title: "Nodes", numeric: true, cell: (row) => count(row.nodes) },
  { title: "Blocked by", prose: true, cell: (row) => explained("warn", row) },
];

function price(amount) {
  const digits = amount > 0 && amount < 0.1 ? 4 : 2;
  return amount.toLocaleString("en", { minimumFractionDigits: digits, maximumFractionDigits: digits });
}

function loadCost() {
  return getJson("cost");
}

function showCost({ cost }) {
  if (!cost) {
    render(byId("cost"), absenceState("No report on cost", "The leader makes one, if its nodes controller is on."));
    return;
  }
  const part = (title, columns, rows, keyOf) => rows.length > 0 && [h("h3", {}, title), table(columns, rows, keyOf)];
  render(byId("cost"),
    h("p", {}, cost.message),
    quiet("As of ", timeOf(cost), "."),
    cost.priceWarnings.map((warning) => notice("warn", warning.reason, warning.message)),
    part("What would save most", REPLACEMENT_COLUMNS, cost.replacements, (row) => row.nodes[0]),
    part("What blocks the rest", BLOCKER_COLUMNS, cost.blockers, (row) => `${row.reason} ${row.object}`));
}
