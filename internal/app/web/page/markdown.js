// Markdown as agents write it, made straight into nodes. HTML stays text, a link
// must be to the web or to mail, and an image is only a link.

import { h } from "./dom.js";

/** Past these, text is shown as it is. */
const maxLength = 100_000;
const maxNesting = 8;

const fence = /^ {0,3}(`{3,}(?=[^`]*$)|~{3,})/;
const heading = /^ {0,3}(#{1,6}) +(.*)/;
const rule = /^ {0,3}([-*_])(?: *\1){2,} *$/;
const quote = /^ {0,3}> ?/;
const bullet = /^( {0,3})([-*+]|\d{1,9}[.)]) +/;
const tableRule = /^(?=.*\|)(?=.*-)[ |:-]+$/;

/** @param {string} text */
export function markdown(text) {
  return h("div", "markdown", text.length > maxLength ? h("p", {}, text) : blocks(text.split(/\r?\n/), 0));
}

/** A text can have more parts than a call can have arguments. @param {(Node | string)[]} parts */
function joined(parts) {
  const fragment = new DocumentFragment();
  parts.filter(Boolean).forEach((part) => fragment.append(part));
  return fragment;
}

/** @param {string[]} lines @param {number} depth @returns {Node} */
function blocks(lines, depth) {
  if (depth > maxNesting) {
    return h("p", {}, lines.join("\n"));
  }
  let at = 0;
  /** Takes lines for as long as they belong. @param {(line: string) => unknown} belongs */
  const take = (belongs) => {
    const from = at;
    while (at < lines.length && belongs(lines[at])) {
      at++;
    }
    return lines.slice(from, at);
  };
  const atTable = () => lines[at].includes("|") && tableRule.test(lines[at + 1] ?? "");

  /** @param {boolean} ordered */
  const items = (ordered) => {
    const found = [];
    for (let marker; (marker = bullet.exec(lines[at] ?? "")) && /\d/.test(marker[2]) === ordered;) {
      const [{ length }, indent] = marker;
      const first = lines[at++].slice(length).replace(/^\[([ x])\] /, (_, mark) => (mark === "x" ? "☑ " : "☐ "));
      const rest = take((line) => !line.trim() || line.startsWith(`${indent}  `));
      found.push(h("li", {}, blocks([first, ...rest.map((line) => line.slice(Math.min(length, line.search(/\S|$/))))], depth + 1)));
    }
    return joined(found);
  };

  const block = () => {
    let match;
    if ((match = fence.exec(lines[at]))) {
      const closing = new RegExp(`^ {0,3}${match[1]}+\\s*$`);
      at++;
      const code = take((line) => !closing.test(line));
      at++;
      return h("pre", {}, code.join("\n"));
    }
    if ((match = heading.exec(lines[at]))) {
      at++;
      return h(match[1].length < 3 ? "h3" : "h4", {}, inline(match[2]));
    }
    if (rule.test(lines[at])) {
      at++;
      return h("hr");
    }
    if (quote.test(lines[at])) {
      return h("blockquote", {}, blocks(take((line) => quote.test(line)).map((line) => line.replace(quote, "")), depth + 1));
    }
    if ((match = bullet.exec(lines[at]))) {
      return /\d/.test(match[2]) ? h("ol", { start: parseInt(match[2]) }, items(true)) : h("ul", {}, items(false));
    }
    if (atTable()) {
      const [head, , ...body] = take((line) => line.includes("|"));
      return h("table", {}, tableRow("th", head), joined(body.map((line) => tableRow("td", line))));
    }
    const first = lines[at++];
    const rest = take((line) => line.trim() && !atTable() && ![fence, heading, rule, quote, bullet].some((start) => start.test(line)));
    return h("p", {}, inline([first, ...rest].join("\n")));
  };

  const found = [];
  for (take((line) => !line.trim()); at < lines.length; take((line) => !line.trim())) {
    found.push(block());
  }
  return joined(found);
}

/** @param {"th" | "td"} tag @param {string} line */
const tableRow = (tag, line) =>
  h("tr", {}, joined(line.trim().replace(/^\||\|$/g, "").split(/(?<!\\)\|/).map((cell) => h(tag, {}, inline(cell.trim().replaceAll("\\|", "|"))))));

// Each span has a greatest length, so that unclosed ones cannot take quadratic time.
const span = new RegExp([
  /\\(?<escaped>[!-/:-@[-`{-~])/,
  /(?<!`)(?<ticks>`{1,3})(?!`)(?<code>[^]{0,999}?[^`])\k<ticks>(?!`)/,
  /(?<image>!?)\[(?<label>[^[\]]{0,500})\]\((?<target>(?:[^\s()]|\([^\s()]{0,100}\)){1,2000})(?: "[^"]{0,200}")?\)/,
  /(?<bare>https?:\/\/[^\s<>`]{0,2000}[^\s<>`.,;:!?'")\]*])/,
  /\*\*(?=\S)(?<strong>[^]{0,999}?\S)\*\*(?!\*)/,
  /~~(?=\S)(?<struck>[^~]{0,999}?\S)~~/,
  /(?<![\w*])(?<mark>[*_])(?![\s*_])(?<emphasis>[^]{0,499}?[^\s*_])\k<mark>(?![\w*])/,
].map((pattern) => pattern.source).join("|"), "g");

/** @param {string} text @returns {Node} */
function inline(text, depth = 0) {
  const parts = [];
  let end = 0;
  for (const match of depth > maxNesting ? [] : text.matchAll(span)) {
    const { escaped, code, image, label, target, bare, strong, struck, emphasis } = match.groups ?? {};
    parts.push(text.slice(end, match.index));
    end = match.index + match[0].length;
    if (escaped || code) {
      parts.push(escaped ?? h("code", {}, code));
    } else if (target || bare) {
      parts.push(link(target ?? bare, image ? `Image: ${label || target}` : label ? inline(label, depth + 1) : target ?? bare));
    } else {
      parts.push(h(strong ? "strong" : struck ? "s" : "em", {}, inline(strong ?? struck ?? emphasis, depth + 1)));
    }
  }
  return joined([...parts, text.slice(end)]);
}

/** @param {string} target @param {Node | string} label */
function link(target, label) {
  return /^(https?:\/\/|mailto:)/i.test(target)
    ? h("a", { href: target, title: target, target: "_blank", rel: "noopener noreferrer" }, label)
    : h("span", { class: "reference", title: target }, label);
}
