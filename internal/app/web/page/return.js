// Takes a browser that has been let in from the bare address to the page. The server cannot:
// the cookie goes only to the page's own path, and that must stay unknown to strangers.

const known = localStorage.getItem("page") ?? "";
if (/^\/[a-z2-7]+\/$/.test(known)) {
  location.replace(known + location.hash);
}
