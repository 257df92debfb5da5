// Holds one page in Chromium. Each line of input calls a method of Playwright's
// page, or of a locator in it, and gets one line back.
import { createRequire } from "node:module";
import { createInterface } from "node:readline";

const [peers, executablePath, host, via, patience] = process.argv.slice(1);
const { chromium } = createRequire(`${peers}/`)("playwright-core");

const timeout = Number(patience);
const unwanted = [
  // The address bar's popups take more time to start than all the rest.
  "WebUIOmniboxPopup", "WebUIOmniboxAimPopup", "WebUIOmniboxFullPopup", "InitialWebUI", "PreloadTopChromeWebUI",
  // This list replaces Playwright's, so it repeats what would use the network or hold back input.
  "MediaRouter", "DialMediaRouteProvider", "NetworkTimeServiceQuerying", "OptimizationHints", "Translate", "HttpsUpgrades", "PaintHolding",
];
const args = ["--disable-gpu", "--disable-quic", `--disable-features=${unwanted}`, `--host-resolver-rules=MAP ${host} ${via}, MAP * ~NOTFOUND`];
const browser = await chromium.launch({ executablePath, args, timeout });
const page = await browser.newPage({ viewport: { width: 1280, height: 860 }, reducedMotion: "reduce" });
page.setDefaultTimeout(timeout);

const faults = [];
page.on("pageerror", (error) => faults.push(error.stack));
page.on("console", (message) => /Content Security Policy|Trusted/.test(message.text()) && faults.push(message.text()));
page.on("request", (request) => new URL(request.url()).origin !== `http://${host}` && faults.push(`It asked for ${request.url()}`));

for await (const line of createInterface({ input: process.stdin })) {
  const call = JSON.parse(line);
  const reply = {};
  try {
    const [method, part] = call.method.split(".").reverse();
    const value = await (call.selector ? page.locator(call.selector) : part ? page[part] : page)[method](...(call.args ?? []));
    reply.value = call.wanted ? value : null;
  } catch (error) {
    faults.push(error.message, `The page shows:\n${await page.locator("body").innerText()}`);
  }
  console.log(JSON.stringify({ ...reply, faults: faults.splice(0) }));
}
await browser.close();
