// The address says what is open, so that a reload and the back button work.

export const settingsLink = "#settings";

/** @param {string} id a child's, or empty for the tree alone */
export const linkTo = (id, tab = "") => `#${id}${tab && `/${tab}`}`;

/** @param {string} id */
export function go(id) {
  location.hash = linkTo(id);
}

export function route() {
  const [, id = "", tab = ""] = /^#([0-9a-f]+)(?:\/(\w+))?$/.exec(location.hash) ?? [];
  return { settings: location.hash === settingsLink, id, tab };
}
