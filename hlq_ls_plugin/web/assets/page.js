"use strict";
// The theme, slow buttons, and updates that keep the reader's place.

const UPDATE_MILLISECONDS = 3000;
const DARK = matchMedia("(prefers-color-scheme: dark)");
const root = document.documentElement;

function setUpTheme() {
  const button = document.getElementById("theme");
  const isDark = () => (root.dataset.theme ? root.dataset.theme === "dark" : DARK.matches);
  const show = () => (button.textContent = isDark() ? "Light theme" : "Dark theme");
  button.addEventListener("click", () => {
    root.dataset.theme = isDark() ? "light" : "dark";
    show();
    document.dispatchEvent(new Event("themed"));
    localStorage.setItem("hlq-theme", root.dataset.theme);
  });
  DARK.addEventListener("change", show);
  button.hidden = false;
  show();
}

function setUpSlowButtons() {
  document.addEventListener("submit", (event) => {
    const button = event.submitter;
    if (!button?.dataset.busy) return;
    if (button.ariaDisabled) return event.preventDefault();
    const text = button.textContent;
    [button.textContent, button.ariaDisabled] = [button.dataset.busy, "true"];
    // The back button can bring this page back as it was left.
    addEventListener("pageshow", () => ([button.textContent, button.ariaDisabled] = [text, null]), { once: true });
  });
}

// Makes `old` like `fresh`, keeping the nodes that stay, and with them focus, selection and scrolling.
function morph(old, fresh) {
  if (!(old instanceof Element)) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if (old.hasAttribute("data-scripted") || old.isEqualNode(fresh)) return;
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  const spare = Map.groupBy(old.childNodes, (node) => `${node.nodeName}#${node.id ?? ""}`);
  const pairs = [...fresh.childNodes].map((node) => [spare.get(`${node.nodeName}#${node.id ?? ""}`)?.shift(), node]);
  for (const unused of spare.values()) unused.forEach((node) => node.remove());
  let next = old.firstChild;
  for (const [kept, wanted] of pairs) {
    // Text is moved around an element rather than the element around it.
    while (kept instanceof Element && next && !(next instanceof Element)) next = next.nextSibling;
    if (kept === next) next = next.nextSibling;
    else old.insertBefore(kept ?? wanted, next);
    if (kept) morph(kept, wanted);
  }
}

function keepingPlace(change) {
  const focused = document.activeElement;
  const anchor = [...document.querySelectorAll("section[id]")].find((s) => s.getBoundingClientRect().bottom > 0);
  const top = scrollY > 0 && anchor?.getBoundingClientRect().top;
  change();
  if (top !== false && anchor?.isConnected) scrollBy(0, anchor.getBoundingClientRect().top - top);
  if (focused.isConnected && focused !== document.activeElement) focused.focus({ preventScroll: true });
}

async function keepUpdating(main, shown = "") {
  const began = performance.now();
  if (!document.hidden) {
    const reply = await fetch(location.href).catch(() => null);
    const html = reply?.ok && (await reply.text().catch(() => null));
    document.getElementById("stale").hidden = Boolean(html);
    if (html && html !== shown && !reply.redirected) {
      const page = new DOMParser().parseFromString((shown = html), "text/html");
      document.title = page.title;
      keepingPlace(() => morph(main, page.querySelector("main")));
      document.dispatchEvent(new Event("updated"));
    }
  }
  setTimeout(keepUpdating, Math.max(UPDATE_MILLISECONDS, 5 * (performance.now() - began)), main, shown);
}

document.addEventListener("DOMContentLoaded", () => {
  setUpTheme();
  setUpSlowButtons();
  const main = document.querySelector("main[data-updates]");
  if (main) setTimeout(keepUpdating, UPDATE_MILLISECONDS / 3, main);
});
try {
  if (localStorage.getItem("hlq-theme")) root.dataset.theme = localStorage.getItem("hlq-theme");
} catch {
  // A file, or a frame, may have no storage.
}
