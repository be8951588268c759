// The actors' health, as a summary and a table.

const SLOW_SECONDS = 1;

function actorHealth(actor) {
  if (actor.state !== "running") {
    return { tone: actor.state === "waiting" ? "warn" : "bad", label: actor.state };
  }
  const slow = Math.max(actor.mailbox.oldestWaitSeconds, actor.inHandlerSeconds) > SLOW_SECONDS;
  return slow ? { tone: "warn", label: "slow" } : { tone: "good", label: actor.state };
}

const ACTOR_COLUMNS = [
  { title: "Actor", cell: (actor) => h("code", {}, actor.name) },
  { title: "State", cell: (actor) => badge(actorHealth(actor).tone, actorHealth(actor).label) },
  { title: "Queued", numeric: true, cell: (actor) => count(actor.mailbox.depth) },
  { title: "Oldest wait", numeric: true, cell: (actor) => duration(actor.mailbox.oldestWaitSeconds) },
  { title: "Most queued", numeric: true, cell: (actor) => count(actor.mailbox.highWater) },
  { title: "Handled", numeric: true, cell: (actor) => count(actor.processed) },
  { title: "Busy in all", numeric: true, cell: (actor) => duration(actor.busySeconds) },
  { title: "In this handler", numeric: true, cell: (actor) => duration(actor.inHandlerSeconds) },
  { title: "Restarts", numeric: true, cell: (actor) => count(actor.restarts) },
];

function showActors({ actors }) {
  const ailing = actors.filter((actor) => actorHealth(actor).tone !== "good");
  const queued = actors.reduce((sum, actor) => sum + actor.mailbox.depth, 0);
  render(byId("actors-summary"), ailing.length > 0
    ? badge("bad", `${ailing.length} slow or down`)
    : `${actors.length} running, ${count(queued)} queued`);
  render(byId("actor-graph"), actorGraph(actors, currentPlace().actor));
  render(byId("actor-table"), table(ACTOR_COLUMNS, actors, (actor) => actor.name));
}
