// The address says what is open, so that a reload and the back button work.

/** @param {string} place a child's id, a page's name, or empty for the tree alone @param {string} part a tab, or what the page is about */
export const linkTo = (place, part = "") => `#${place}${part && `/${part}`}`;

/** @param {string} place */
export function go(place) {
  location.hash = linkTo(place);
}

/** No page's name could be a child's id. */
export function route() {
  const [, id = "", page = "", part = ""] = /^#(?:([0-9a-f]+)|([a-z]+))(?:\/(\w+))?$/.exec(location.hash) ?? [];
  return { id, page, part };
}
