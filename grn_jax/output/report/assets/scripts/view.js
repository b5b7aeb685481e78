// The view's state, which is stored in the fragment of the address. Every value is a string.

const VIEW_KEYS = [
  ...["threshold", "fdr", "sign", "type", "prior", "genes", "among", "gene", "others"],
  ...["labels", "colors", "all", "sort", "order", "page", "regulator", "target", "series"],
  ...["activity", "activitySeries", "knockout", "section"],
];

function readAddress() {
  const parameters = new URLSearchParams(location.hash.slice(1));
  return Object.fromEntries(VIEW_KEYS.map((key) => [key, parameters.get(key) ?? ""]));
}

let currentView = readAddress();
let viewListener;

export const getView = () => currentView;

export function buildAddress(changes = {}) {
  const entries = Object.entries({ ...currentView, ...changes });
  return `#${new URLSearchParams(entries.filter(([, value]) => value !== ""))}`;
}

/** Render `changes` without a history entry, as while a slider is dragged. */
export function previewView(changes) {
  if (buildAddress(changes) === buildAddress()) return;
  currentView = { ...currentView, ...changes };
  viewListener(currentView);
}

/** Render `changes`, and add a history entry. */
export function updateView(changes) {
  previewView(changes);
  if (buildAddress() !== (location.hash || "#")) history.pushState(null, "", buildAddress());
}

export function resetView() {
  updateView(Object.fromEntries(VIEW_KEYS.map((key) => [key, ""])));
}

export function subscribeToView(listener) {
  viewListener = listener;
  addEventListener("popstate", () => previewView(readAddress()));
  listener(currentView);
}

/** Return a function that calls `render` only if its first argument, a list of keys, changed. */
export function skipUnchanged(render) {
  let previousKeys;
  return (keys, ...parameters) => {
    if (previousKeys === JSON.stringify(keys)) return;
    previousKeys = JSON.stringify(keys);
    render(...parameters);
  };
}
