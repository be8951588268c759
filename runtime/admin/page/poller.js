// Reads the admin routes again and again.

const REFRESH_MS = 2000;
// Above the 10 s after which the server itself answers 503, which says more than a timeout here would.
const PATIENCE_MS = 12000;

// The URL is relative, so that the page works behind a proxy that adds a prefix.
async function getJson(route, parameters = {}, patience = PATIENCE_MS) {
  const query = queryOf(parameters);
  const response = await fetch(query ? `${route}?${query}` : route,
    { cache: "no-store", signal: AbortSignal.timeout(patience) });
  if (!response.ok) {
    const isJson = response.headers.get("Content-Type") === "application/json";
    const cause = isJson ? (await response.json()).error : await response.text();
    throw new Error(`/${route} answered ${response.status}: ${cause.slice(0, 300)}`);
  }
  return response.json();
}

const isTextSelected = () => getSelection().toString() !== "" && !document.activeElement.matches("input");

// Each runs by itself, so that a route that waits for a stuck actor holds up no other.
class Poller {
  #round = 0;
  #timer;

  // `load()` fetches; `show(data)` and `report(error or null)` change the document.
  constructor({ load, show, report }) {
    Object.assign(this, { load, show, report });
  }

  // An answer to an earlier round is dropped, since it may be about another selection.
  async refresh() {
    clearTimeout(this.#timer);
    const round = ++this.#round;
    const began = performance.now();
    const [outcome] = await Promise.allSettled([this.load()]);
    if (round !== this.#round) {
      return;
    }
    // A slow answer is asked for less often, so that watching a busy process does not add to its load.
    const rest = outcome.reason ? 0 : 5 * (performance.now() - began);
    this.#refreshAfter(Math.max(REFRESH_MS, rest));
    this.report(outcome.reason ?? null);
    if (!outcome.reason) {
      this.show(outcome.value);
    }
  }

  #refreshAfter(delay) {
    this.#timer = setTimeout(() => {
      if (document.hidden || isTextSelected()) {
        this.#refreshAfter(REFRESH_MS);
      } else {
        this.refresh();
      }
    }, delay);
  }
}
