// Decisions with their steps, and the search through them.

const DECISIONS_SHOWN = 100;
const DECISIONS_SEARCHED = 2000;

async function loadDecisions(place) {
  const words = (place.search ?? "").toLowerCase().split(/\s+/).filter(Boolean);
  const limit = words.length > 0 ? DECISIONS_SEARCHED : DECISIONS_SHOWN;
  const { decisions } = await getJson("decisions", { ...subjectOf(place), limit });
  const found = decisions.filter((decision) => mentionsAll(decision, words));
  return { place, found, isPartial: decisions.length === limit || found.length > DECISIONS_SHOWN, limit };
}

function mentionsAll(decision, words) {
  const told = [decision, ...decision.steps].flatMap(({ reason, message }) => [reason, message]);
  const text = [decision.controller, decision.kind, fullName(decision), decision.applied ? "applied" : "", ...told]
    .join("\n").toLowerCase();
  return words.every((word) => text.includes(word));
}

function showDecisions({ place, found, isPartial, limit }) {
  const shown = found.slice(0, DECISIONS_SHOWN);
  const nothing = place.search || subjectKey(place)
    ? emptyState("No decision matches", "Every word must occur. Kind, namespace and name must match in full.")
    : emptyState("No decisions yet", "They appear once this process leads and has an object to decide about.");
  const scope = place.search ? `At most ${DECISIONS_SHOWN} matches among the newest ${count(limit)} decisions.`
    : `The newest ${count(limit)} decisions.`;
  renderUnlessRead(byId("decisions"), queryOf(place),
    shown.length > 0 ? decisionList(counted(shown.length, "decision"), shown, subjectCell) : nothing,
    isPartial && quiet(scope, " Give a kind, namespace or name to reach older ones."));
}

// A repeated decision replaces the last one and moves to the top, which would take it from under its reader.
function renderUnlessRead(container, topic, ...children) {
  if (container.dataset.topic !== topic) {
    container.dataset.topic = topic;
    container.replaceChildren();
  }
  if (!container.querySelector("[open], :focus-visible")) {
    render(container, children);
  }
}

function subjectCell(decision) {
  return h("span", { class: "subject" }, h("strong", {}, fullName(decision)), h("small", {}, decision.kind));
}

function decisionList(title, decisions, lead = () => null) {
  return h("div", { class: "decisions" },
    h("h3", {}, title, h("span", { class: "held" }, "This list stands still while you read it")),
    decisions.map((decision) => h("details", { key: `${subjectKey(decision)} ${decision.time}` },
      h("summary", {}, timeOf(decision), lead(decision), h("span", { class: "change" }, change(decision)),
        h("span", { class: "told" }, reasonBadges(decision), " ", decision.message)),
      stepList(decision))));
}

const timeOf = ({ time }) => h("time", { datetime: time, title: time }, clockTime(time));

function reasonTone({ reason, current, desired }) {
  if (/^(Failed|Invalid)/.test(reason)) {
    return "bad";
  }
  return current === desired ? "plain" : "info";
}

function reasonBadges(decision) {
  return [badge(reasonTone(decision), decision.reason), decision.applied && [" ", badge("good", "applied")]];
}

function stepList({ steps }) {
  if (steps.length === 0) {
    return quiet("This decision has no further steps.");
  }
  return h("ol", { class: "steps" },
    steps.map((step) => h("li", {}, h("code", {}, step.reason), h("span", {}, step.message))));
}
