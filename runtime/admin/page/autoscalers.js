// The list of autoscalers, and the story of the one that is chosen.

const AUTOSCALERS_SHOWN = 100;

async function loadAutoscalers(place) {
  const list = await getJson("autoscalers", { search: place.search?.toLowerCase(), limit: AUTOSCALERS_SHOWN });
  const chosen = place.name ? subjectOf(place) : list.autoscalers[0];
  return { place, list, chosen, story: chosen && await loadStory(chosen) };
}

// The chosen one need not be in the list, and a link that was typed may leave its kind or namespace out.
async function loadStory(chosen) {
  const { autoscalers: [autoscaler] } = await getJson("autoscalers", { ...subjectOf(chosen), limit: 1 });
  if (!autoscaler) {
    return null;
  }
  const subject = subjectOf(autoscaler);
  const [past, { decisions }] = await Promise.all([getJson("history", subject), getJson("decisions", subject)]);
  return { autoscaler, past, decisions };
}

function showAutoscalers({ place, list, chosen, story }) {
  if (story && subjectKey(story.autoscaler) !== subjectKey(place)) {
    amendPlace(subjectOf(story.autoscaler));
  }
  const rows = list.autoscalers.map((each) => autoscalerRow(each, currentPlace()));
  render(byId("autoscaler-list"),
    rows.length > 0 ? h("ul", { class: "choices" }, rows) : noAutoscalers(place), shownOf(rows.length, list.total));
  if (story) {
    showStory(story);
  } else {
    showNoStory(chosen);
  }
}

function noAutoscalers({ search }) {
  return search ? emptyState("No autoscaler matches", "Try a part of its namespace or name.")
    : emptyState("No autoscalers yet",
      "The leader lists each PodAutoscaler and HorizontalPodAutoscaler that its hpa controller watches.");
}

function autoscalerRow(autoscaler, place) {
  const key = subjectKey(autoscaler);
  const href = linkTo({ ...place, ...subjectOf(autoscaler) });
  return h("li", { key },
    h("a", { href, "aria-current": key === subjectKey(place) && "true" },
      h("strong", {}, fullName(autoscaler)),
      h("span", { class: "change" }, change(autoscaler)),
      h("small", { class: reasonTone(autoscaler) }, autoscaler.reason),
      h("small", {}, autoscaler.shadow ? verdictBadge(autoscaler.shadow) : autoscaler.kind)));
}

function showNoStory(chosen) {
  render(byId("autoscaler-head"), chosen
    ? emptyState(`${fullName(chosen)} is not known here`, "It has been deleted, or this process does not evaluate it.")
    : emptyState("Nothing to plot", "Choose an autoscaler to see its reading, its replicas and its decisions."));
  ["plot", "latest-decision", "earlier-decisions"].forEach((id) => render(byId(id)));
}

function showStory({ autoscaler, past, decisions: [latest, ...earlier] }) {
  const { kind, target, shadow } = autoscaler;
  render(byId("autoscaler-head"),
    h("h2", {}, fullName(autoscaler), h("small", {}, `${kind} for ${target.kind} ${target.name}`)),
    shadow && h("p", { class: "verdict" }, "Shadowed: ", verdictBadge(shadow), " ", shadow.message));
  showPlot(byId("plot"), past);
  render(byId("latest-decision"), latest && [
    h("h3", {}, "Latest decision", timeOf(latest)),
    h("p", {}, reasonBadges(latest), " ", latest.message),
    stepList(latest),
  ]);
  renderUnlessRead(byId("earlier-decisions"), subjectKey(autoscaler),
    earlier.length > 0 && decisionList("Earlier decisions", earlier));
}
