// Who leads, and whatever makes the rest of the page less than the truth.

const LEADER_PATIENCE_MS = 5000;
const standing = { leader: null, heardAt: null, unreachable: false, failures: new Map() };

function leaderPoller() {
  return new Poller({
    load: () => getJson("leader", {}, LEADER_PATIENCE_MS),
    show: (leader) => showStanding({ leader, heardAt: Date.now() }),
    report: (error) => showStanding({ unreachable: error !== null }),
  });
}

// Gives a Poller's `report`.
function failureReporter(source) {
  return (error) => {
    standing.failures.set(source, error?.message);
    showStanding({});
  };
}

function showStanding(news) {
  Object.assign(standing, news);
  document.body.classList.toggle("stale", standing.unreachable);
  render(byId("leader"), leaderLine(standing));
  render(byId("notices"), standing.unreachable ? unreachableNotice(standing) : notices(standing));
}

function leaderLine({ leader, unreachable }) {
  if (unreachable) {
    return badge("bad", "Unreachable");
  }
  return leader && [
    leader.leading ? badge("good", "Leader") : badge("warn", "Standby"),
    h("code", {}, leader.identity),
    leader.leading && h("span", { class: "quiet" }, `term ${leader.term}`),
  ];
}

const notice = (tone, title, ...text) => h("p", { class: `notice ${tone}` }, h("strong", {}, title), " ", text);

function unreachableNotice({ heardAt }) {
  return notice("bad", "This process cannot be reached.", heardAt && `What you see is from ${clockTime(heardAt)}. `,
    "If you use kubectl port-forward, check that it still runs. The page keeps trying.");
}

function notices({ leader, failures }) {
  const messages = new Set([...failures.values()].filter(Boolean));
  return [
    leader && !leader.leading && standbyNotice(leader),
    [...messages].map((message) => notice("bad", "Part of this page is out of date.", message)),
  ];
}

function standbyNotice({ holder, identity }) {
  const advice = holder && holder !== identity
    ? ["The leader is ", h("code", {}, holder), ": open its page to see what is being decided."]
    : "It knows of no leader at the moment.";
  return notice("warn", "This process is a standby, and decides nothing.", advice);
}
