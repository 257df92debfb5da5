// Gives the keyboard's focus a place when the element that had it is removed, hidden or disabled.

/** The element that had it last, and then its ancestors. @type {HTMLElement[]} */
let trail = [];
let isDue = false;

/** @param {HTMLElement} node */
const canHold = (node) => node.checkVisibility() && !node.matches(":disabled");

/** @param {() => void} fallBack used if no ancestor can take it */
export function keepFocus(fallBack) {
  const mend = () => {
    isDue = false;
    const { activeElement } = document;
    if ((activeElement !== document.body && activeElement !== trail[0]) || (trail[0] && canHold(trail[0]))) {
      return;
    }
    const heir = trail.find((node) => node.hasAttribute("tabindex") && canHold(node));
    return heir ? heir.focus({ preventScroll: true }) : fallBack();
  };
  const check = () => {
    if (!isDue) {
      isDue = true;
      requestAnimationFrame(mend);
    }
  };
  addEventListener("focusin", (event) => (trail = event.composedPath().filter((node) => node instanceof HTMLElement)));
  addEventListener("resize", check);
  new MutationObserver(check).observe(document.body, { subtree: true, childList: true, attributeFilter: ["hidden", "disabled"] });
}
