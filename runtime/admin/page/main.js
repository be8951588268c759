// Starts the pollers, and has them follow the URL's fragment.

const TYPING_PAUSE_MS = 200;

// These are read only while they are shown. The actors and caches are always read, for their summaries.
const ON_DEMAND = {
  autoscalers: { load: loadAutoscalers, show: showAutoscalers },
  shadow: { load: loadShadow, show: showShadow },
  decisions: { load: loadDecisions, show: showDecisions },
};

const viewPoller = new Poller({
  load: async () => {
    const place = currentPlace();
    return { place, data: await ON_DEMAND[place.view]?.load(place) };
  },
  show: ({ place, data }) => {
    if (linkTo(place) === linkTo(currentPlace())) {
      ON_DEMAND[place.view]?.show(data);
    }
  },
  report: failureReporter("view"),
});
const actorsPoller = new Poller({ load: () => getJson("actors"), show: showActors, report: failureReporter("actors") });
const cachesPoller = new Poller({ load: () => getJson("caches"), show: showCaches, report: failureReporter("caches") });
const totalsPoller = new Poller({
  load: () => getJson("autoscalers", { limit: 1 }),
  show: ({ total, shadow }) => {
    // A standby's lists are empty, whatever the cluster holds.
    const elsewhere = standing.leader?.leading === false && "Ask the leader";
    render(byId("autoscalers-summary"), elsewhere || `${count(total)} watched`);
    render(byId("shadow-summary"), elsewhere || shadowSummary(shadow));
  },
  report: failureReporter("totals"),
});

function showPause() {
  byId("paused").hidden = !isTextSelected();
}

function followPlace() {
  showPlace(currentPlace());
  showPause();
  viewPoller.refresh();
  actorsPoller.refresh();
}

let typingTimer;
addEventListener("input", ({ target }) => {
  amendPlace({ [target.name]: target.value.trim() });
  clearTimeout(typingTimer);
  typingTimer = setTimeout(() => viewPoller.refresh(), TYPING_PAUSE_MS);
});
addEventListener("hashchange", followPlace);
document.addEventListener("selectionchange", showPause);

startTheme();
followPlace();
[leaderPoller(), cachesPoller, totalsPoller].forEach((poller) => poller.refresh());
