/* The copy buttons. Nothing here or in the picker writes HTML, so a recipe's text stays text. */
(() => {
  "use strict";

  const all = (selector, parent = document) => [...parent.querySelectorAll(selector)];
  const files = new Map();

  async function copy(text) {
    if (navigator.clipboard) return navigator.clipboard.writeText(text);
    // A site that is served over plain HTTP has no clipboard API.
    const fill = (event) => {
      event.clipboardData.setData("text/plain", text);
      event.preventDefault();
    };
    document.addEventListener("copy", fill, { once: true });
    if (!document.execCommand("copy")) throw new Error("the browser refused to copy");
  }

  // The theme's own button trims what it copies.
  function addCopyButton(block) {
    const step = block.closest(".gg-step").querySelector("h3").firstChild.textContent;
    const name = block.matches(".gg-file") ? `the files of ${step}` : step;
    const idle = block.dataset.button ?? "Copy";
    const text = () =>
      block.dataset.copy ? JSON.parse(block.dataset.copy) : block.querySelector("code").textContent.replace(/\n$/, "");
    const button = Object.assign(document.createElement("button"), { type: "button", className: "gg-copy" });
    const say = (words) => {
      button.textContent = words;
      button.setAttribute("aria-label", `${words}: ${name}`);
    };
    button.setAttribute("aria-live", "polite");
    button.addEventListener("click", () =>
      copy(text())
        .then(() => say("Copied"), () => say("Not copied"))
        .then(() => setTimeout(say, 2000, idle)),
    );
    say(idle);
    block.prepend(button);
  }

  // Only a plan that is shown is worth the work: a page may hold a hundred.
  function prepare(plan) {
    for (const link of all(".gg-same", plan)) {
      const block = files.get(link.dataset.file).cloneNode(true);
      for (const copied of all(".gg-copy, nav", block)) copied.remove();
      for (const each of [block, ...all("[id]", block)]) each.removeAttribute("id");
      link.replaceWith(block);
    }
    for (const block of all(".gg-commands, .gg-file", plan)) if (!block.querySelector(".gg-copy")) addCopyButton(block);
    for (const code of all("pre > code", plan)) code.tabIndex = 0;
  }

  // What the theme leaves without a name, or out of the keyboard's reach.
  function mendTheme() {
    if (!getComputedStyle(document.body).getPropertyValue("--gg-owner")) return;
    for (const search of all('.md-search[role="dialog"]')) search.setAttribute("aria-label", "Search");
    for (const box of all(".task-list-item input")) box.setAttribute("aria-label", box.checked ? "Done" : "To do");
    for (const wide of all(".md-typeset__scrollwrap, .md-typeset pre > code")) wide.tabIndex = 0;
    for (const bar of all("nav.md-code__nav")) bar.setAttribute("role", "none");
  }

  function start() {
    for (const block of all(".gg-file[id]")) files.set(block.id, block);
    if (!document.querySelector(".gg-picker")) all(".gg-plan").forEach(prepare);
  }

  document.addEventListener("gg-shown", (event) => prepare(event.target));
  addEventListener("load", mendTheme);
  start();
  window.document$?.subscribe(start); // Material's instant loading swaps a page without running this again
})();
