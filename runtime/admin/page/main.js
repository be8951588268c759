// Starts the pollers, and has them follow the URL's fragment.

const TYPING_PAUSE_MS = 200;
// Each reading of a timeline is a request to the API server.
const TIMELINE_REFRESH_MS = 5000;

// These are read only while they are shown. The actors and caches are always read, for their summaries.
// `show` returns the object whose timeline belongs in the view, if there is one.
const ON_DEMAND = {
  autoscalers: { load: loadAutoscalers, show: showAutoscalers },
  nodegroups: { load: loadNodeGroups, show: showNodeGroups },
  cost: { load: loadCost, show: showCost },
  pools: { load: loadPools, show: showPools },
  shadow: { load: loadShadow, show: showShadow },
  decisions: { load: loadDecisions, show: showDecisions },
};

function noteRead(view) {
  standing.readAt.set(view, Date.now());
  showAge();
}

const standingPoller = new Poller({
  load: loadProcess,
  show: (process) => showStanding({ process }),
  report: (unreachable) => showStanding({ unreachable }),
  isVital: true,
});

const viewPoller = new Poller({
  load: async () => {
    const place = currentPlace();
    const data = await ON_DEMAND[place.view]?.load(place);
    // The process is asked afterwards, so that a list that a lost Lease has just emptied is explained as such.
    return { place, data, process: data && await loadProcess() };
  },
  show: ({ place, data, process }) => {
    if (data && linkTo(place) === linkTo(currentPlace())) {
      showStanding({ process });
      followTimeline(ON_DEMAND[place.view].show(data));
      noteRead(place.view);
    }
  },
  report: failureReporter("view"),
});

let timelineSubject = {};
const timelinePoller = new Poller({
  load: async () => timelineSubject.name && getJson("timeline", timelineSubject),
  show: showTimeline,
  report: failureReporter("timeline"),
  interval: TIMELINE_REFRESH_MS,
});

function followTimeline(subject = {}) {
  if (subjectKey(subject) !== subjectKey(timelineSubject)) {
    timelineSubject = subjectOf(subject);
    showTimeline(null);
    timelinePoller.refresh();
  }
}

const actorsPoller = new Poller({
  load: () => getJson("actors"),
  show: (answer) => {
    showActors(answer);
    noteRead("actors");
  },
  report: failureReporter("actors"),
});

const cachesPoller = new Poller({
  load: () => getJson("caches"),
  show: (answer) => {
    showCaches(answer);
    showStanding({ staleCaches: answer.caches.filter((cache) => cache.state === "stale") });
    noteRead("caches");
  },
  report: failureReporter("caches"),
});

const totalsPoller = new Poller({
  load: async () => ({ ...await getJson("autoscalers", { limit: 1 }), process: await loadProcess() }),
  show: ({ total, shadow, process }) => {
    const unknown = whyUninformed({ process }) && "Not known here";
    render(byId("autoscalers-summary"), unknown || `${count(total)} watched`);
    render(byId("shadow-summary"), unknown || shadowSummary(shadow));
  },
  report: failureReporter("totals"),
});

function followPlace() {
  showPlace(currentPlace());
  showAge();
  if (subjectKey(currentPlace()) !== subjectKey(timelineSubject)) {
    followTimeline();
  }
  [viewPoller, timelinePoller, actorsPoller].forEach((poller) => poller.refresh());
}

let typingTimer;

// The list is read first, since it may still be that of an earlier search.
async function chooseOnlyMatch() {
  clearTimeout(typingTimer);
  await viewPoller.refresh();
  const matches = document.querySelectorAll("section:not([hidden]) .match");
  if (matches.length === 1) {
    matches[0].click();
  }
}

addEventListener("input", ({ target }) => {
  amendPlace({ [target.name]: target.value.trim() });
  clearTimeout(typingTimer);
  typingTimer = setTimeout(() => viewPoller.refresh(), TYPING_PAUSE_MS);
});
addEventListener("keydown", ({ key, target }) => {
  if (key === "Enter" && target.matches("input")) {
    chooseOnlyMatch();
  }
});
addEventListener("hashchange", followPlace);
document.addEventListener("selectionchange", showAge);
setInterval(showAge, 1000);

startTheme();
followPlace();
[standingPoller, cachesPoller, totalsPoller].forEach((poller) => poller.refresh());
