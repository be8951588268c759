// The view, the search and the selection live in the URL's fragment, so that a link leads to the same place.

const VIEWS = ["autoscalers", "nodegroups", "cost", "pools", "shadow", "decisions", "actors", "caches"];

function currentPlace() {
  const place = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  return { ...place, view: VIEWS.includes(place.view) ? place.view : VIEWS[0] };
}

const queryOf = (fields) => String(new URLSearchParams(Object.entries(fields).filter(([, value]) => value)));
const linkTo = (place) => `#${queryOf(place)}`;
const subjectOf = ({ kind, namespace, name }) => ({ kind, namespace, name });
const subjectKey = (object) => queryOf(subjectOf(object));

// Adds nothing to the browser's history.
function amendPlace(fields) {
  history.replaceState(null, "", linkTo({ ...currentPlace(), ...fields }));
  rememberPlace(currentPlace());
}

// A view's tab leads back to where the user left it.
function rememberPlace(place) {
  document.querySelector(`nav [data-view=${place.view}]`).href = linkTo(place);
}

function showPlace(place) {
  rememberPlace(place);
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.dataset.view === place.view ? "page" : null;
  }
  for (const section of document.querySelectorAll("section")) {
    section.hidden = section.dataset.view !== place.view;
  }
  for (const input of document.querySelectorAll("section:not([hidden]) input")) {
    input.value = place[input.name] ?? "";
  }
}
