// Tells a person who is looking elsewhere that a child needs them, or has ended.

import { h, icon } from "./dom.js";
import { isLive } from "./forest.js";
import { dotted } from "./format.js";
import { go, route } from "./route.js";

/** @import { Forest } from "./forest.js" */
/** @import { Child } from "./types.js" */

const isOn = () => localStorage.getItem("notify") === "true" && globalThis.Notification?.permission === "granted";

/** Returns the switch. @param {Forest} forest */
export function notifier(forest) {
  const show = () => {
    const isBlocked = globalThis.Notification?.permission === "denied";
    button.ariaPressed = String(isOn());
    button.title = isBlocked ? "The browser blocks this page's notifications. Allow them in its settings for the site." : "Notify me when a child needs me or ends";
  };
  const click = async () => {
    localStorage.setItem("notify", String(!isOn()));
    await Notification.requestPermission();
    show();
  };
  const button = h("button", { class: "quiet", "aria-label": "Notifications", hidden: !globalThis.Notification, click }, icon("bell"));
  show();
  forest.onNews = (before, child) => {
    const news = newsOf(before, child);
    if (news && isOn() && !(document.hasFocus() && route().id === child.id)) {
      // Several tabs show one notification, as they give it the same tag.
      const notification = new Notification(news, { body: child.label || child.id, tag: `${child.id} ${child.updated} ${news}`, icon: "icon.svg" });
      notification.onclick = () => {
        focus();
        go(child.id);
      };
    }
  };
  return button;
}

/** Only the top of a tree is said to end, as a workflow may have a thousand agents. @param {Child | undefined} before @param {Child} child */
function newsOf(before, child) {
  if ((child.questions ?? 0) > (before?.questions ?? 0)) {
    return `${child.provider} needs you`;
  }
  const hasEnded = !isLive(child) && !child.parent && (!before || isLive(before) || before.updated !== child.updated);
  return hasEnded && `${child.provider} has ended: ${dotted(child.stopReason, child.failure)}`;
}
