/* The page holds every plan, and this shows one.

   What the reader wishes for is kept apart from what is shown. Only a choice of the reader's is ever stored, so
   a fallback lasts no longer than its cause. The hardware is never changed for the reader's choice of anything
   else: if the two have no plan together, the page says so, and points to those that come closest. */
(() => {
  "use strict";

  const HARDWARE = "target";
  const all = (selector, parent = document) => [...parent.querySelectorAll(selector)];
  const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
  const selectionOf = (element) => new Map(JSON.parse(element.dataset.selection));
  // Sites under one host share the storage, so the key has this site's own path.
  const site = `guidegen:${new URL("..", document.currentScript.src).pathname}`;

  // With storage turned off, a choice still lives in the address.
  function stored(storage, key, value) {
    try {
      if (value !== undefined) window[storage].setItem(site + key, JSON.stringify(value));
      return JSON.parse(window[storage].getItem(site + key));
    } catch {
      return null;
    }
  }

  // Wishes are pairs of an option and a value, the newest last.
  const wishing = (...lists) => lists.flat().filter(([option], i, pairs) => pairs.findLastIndex(([o]) => o === option) === i);
  const hardwareLast = (choices) => choices.sort(([a], [b]) => (a === HARDWARE) - (b === HARDWARE));
  const remembered = () => [stored("localStorage", "wishes")].flat().filter(Array.isArray);

  function remember(choices) {
    if (!choices.length) return;
    stored("localStorage", "wishes", wishing(remembered(), choices));
    stored("sessionStorage", "linked", null);
  }

  function anchored(plans) {
    try {
      const selector = `#${CSS.escape(decodeURIComponent(location.hash.slice(1)))}`;
      return [document, ...plans.map((plan) => plan.section)].map((part) => part.querySelector(selector)).find(Boolean);
    } catch {
      return null;
    }
  }

  function startPicker(form) {
    const plans = all(".gg-plan").map((section) => ({ section, selection: selectionOf(section) }));
    const fields = new Map(all("fieldset", form).map((field) => [field.dataset.option, field]));
    const titles = new Map([...fields].map(([option, field]) => [option, new Map(JSON.parse(field.dataset.titles))]));
    const title = (option, value) => titles.get(option).get(value) ?? value;
    const radio = ([option, value]) => all("input", fields.get(option)).find((input) => input.value === value);
    const has = (plan, [option, value]) => plan.selection.get(option) === value;
    const trialHardware = (choice) => radio(choice)?.dataset.hardware;
    const path = location.pathname;
    // The other plans leave the document before the theme starts, or it would dress a thousand blocks of code.
    const place = make("div");
    plans[0].section.before(place);
    for (const { section } of plans) section.remove();
    let view;

    // "Try it on any CPU" holds until the reader names other hardware, and leaves their own on record.
    function hardwareOf(wishes) {
      const wish = wishes.findLast((choice) => choice[0] === HARDWARE || trialHardware(choice));
      return wish && [HARDWARE, trialHardware(wish) || wish[1]];
    }

    // `picked` is the option that the reader has just chosen. Without one, some plan is always found.
    function nearest(wishes, picked, among = plans) {
      const asked = new Map(wishes);
      const hardware = hardwareOf(wishes);
      let left = among.filter((plan) => [...plan.selection].every((c) => radio(c) || asked.get(c[0]) === c[1]));
      if (!left.length) left = among;
      const musts = picked && picked !== HARDWARE ? [[picked, asked.get(picked)]] : [];
      if (picked && hardware && plans.some((plan) => has(plan, hardware))) musts.push(hardware);
      left = left.filter((plan) => musts.every((must) => has(plan, must)));
      // Each wish outweighs all that come after it. The first plan wins a tie.
      for (const wish of [hardware, ...[...wishes].reverse()].filter(Boolean)) {
        if (left.some((plan) => has(plan, wish))) left = left.filter((plan) => has(plan, wish));
      }
      return left[0];
    }

    function notices(plan, wanted) {
      const line = (textContent) => make("p", { textContent });
      const lines = [];
      if (plan) {
        for (const [option, value] of [...wanted].filter((wish) => !has(plan, wish))) {
          const heading = fields.get(option).querySelector("legend").textContent;
          const shown = title(option, plan.selection.get(option));
          lines.push(line(`${heading}: there is no such plan here for ${title(option, value)}, so this shows ${shown}.`));
        }
      } else {
        const picked = [view.picked, wanted.get(view.picked)];
        lines.push(line(`This page has no plan for ${title(...picked)} on ${title(HARDWARE, wanted.get(HARDWARE))}.`));
      }
      const links = all(".gg-elsewhere > p").filter((p) => [...selectionOf(p)].every(([o, v]) => wanted.get(o) === v));
      const pointers = lines.length ? links.map((link) => link.cloneNode(true)) : [];
      if (!plan) {
        const others = plans.filter((other) => has(other, [view.picked, wanted.get(view.picked)]));
        const offer = line("It has one on: ");
        for (const value of new Set(others.map((other) => other.selection.get(HARDWARE)))) {
          offer.append(make("button", { type: "button", textContent: title(HARDWARE, value), onclick: () => pick(HARDWARE, value, true) }));
        }
        lines.push(offer);
      } else if (![...plan.selection].every(radio)) {
        lines.push(line("This plan is there to test the guide, so it is not among the choices above."));
      }
      return [...lines, ...pointers];
    }

    function show(wishes, picked, hash = "", plan = nearest(wishes, picked)) {
      const hardware = hardwareOf(wishes);
      const wanted = new Map(hardware ? [...wishes, hardware] : wishes);
      const shown = plan?.selection ?? wanted;
      // What the page opens with is held as if chosen, for this visit alone. So is the CPU of a trial, unless
      // the reader has named their own hardware.
      const trial = [...shown].some(trialHardware);
      const named = known(remembered()).some(([option]) => option === HARDWARE);
      const butHardware = (choices) => [...choices].filter(([option]) => option !== HARDWARE);
      const held = trial && named ? butHardware(shown) : [...shown];
      const tried = trial && !named && hardware?.[1] === shown.get(HARDWARE);
      view = { wishes: wishing(held, tried ? butHardware(wishes) : wishes), picked };
      if (place.firstChild !== plan?.section) place.replaceChildren(plan?.section ?? "");
      plan?.section.dispatchEvent(new Event("gg-shown", { bubbles: true }));
      for (const [option, field] of fields) {
        for (const input of all("input", field)) {
          input.checked = input.value === shown.get(option);
          input.classList.toggle("gg-none", !nearest(wishing(view.wishes, [[option, input.value]]), option));
        }
        // On a phone each option is one row that scrolls.
        const chosen = field.querySelector(":checked")?.parentElement;
        if (chosen) chosen.parentElement.scrollLeft = chosen.offsetLeft - 24;
      }
      form.querySelector(".gg-notice").replaceChildren(...notices(plan, wanted));
      const url = new URL(location.href);
      for (const [option, value] of shown) url.searchParams.set(option, value);
      url.hash = hash;
      history.replaceState(history.state, "", url);
      // The address names what is shown. Coming back to it must not turn that into a choice.
      stored("sessionStorage", path + url.search, view);
    }

    function pick(option, value, refocus) {
      remember([[option, value]]);
      show(wishing(view.wishes, [[option, value]]), option);
      if (refocus) radio([option, value])?.focus();
    }

    function reveal(element) {
      const fold = element.closest("details");
      if (fold) fold.open = true;
      element.scrollIntoView();
      if (document.readyState !== "complete") addEventListener("load", () => element.scrollIntoView());
    }

    const known = (wishes) => wishes.filter(([option, value]) => titles.get(option)?.has(value));

    // A search result names a step, and no plan: it opens in the plan that the reader was following.
    function followStep(id) {
      const linked = stored("sessionStorage", "linked");
      const wishes = view?.wishes ?? (linked?.path === path ? linked.wishes : known(remembered()));
      const stepOf = (plan) => all("[data-step]", plan.section).find((step) => step.dataset.step === id);
      const own = nearest(wishes);
      const plan = stepOf(own) ? own : nearest(wishes, undefined, plans.filter(stepOf));
      show(wishes, undefined, stepOf(plan).querySelector("h3")?.id ?? "", plan);
      reveal(plan === own ? anchored(plans) ?? stepOf(plan) : form);
    }

    function followAddress() {
      const target = anchored(plans);
      if (target?.dataset.stepId) return followStep(target.dataset.stepId);
      const asked = hardwareLast([...new URLSearchParams(location.search)].filter(([option]) => fields.has(option)));
      const earlier = asked.length && stored("sessionStorage", path + location.search);
      const plan = plans.find((each) => each.section.contains(target ?? null));
      // A link to a whole plan should leave the picker in sight.
      const whole = plan && target.parentElement === plan.section;
      const hash = whole ? "" : location.hash;
      if (plan && !(earlier && nearest(earlier.wishes, earlier.picked) === plan)) {
        if (!earlier) remember(asked.filter((choice) => has(plan, choice)));
        const own = hardwareLast([...plan.selection]);
        const onTrial = own.some((choice) => has(plan, [HARDWARE, trialHardware(choice) || null]));
        show(wishing(known(remembered()), onTrial ? own.slice(0, -1) : own), undefined, hash, plan);
        stored("sessionStorage", "linked", { path, wishes: view.wishes });
      } else if (earlier) {
        show(earlier.wishes, earlier.picked, hash);
      } else {
        const wishes = wishing(known(remembered()), asked);
        show(wishes, undefined, hash);
        remember(asked.filter((choice) => has(nearest(wishes), choice)));
      }
      if (plan) reveal(whole ? form : target);
    }

    form.addEventListener("change", ({ target: input }) => pick(input.closest("fieldset").dataset.option, input.value));
    form.hidden = false;
    for (const index of all(".gg-index")) index.open = false;
    // A link within the page, or the way back from one.
    addEventListener("popstate", () => form.isConnected && location.pathname === path && followAddress());
    followAddress();
  }

  function start() {
    const form = document.querySelector(".gg-picker[hidden]");
    if (form) startPicker(form);
  }

  start();
  window.document$?.subscribe(start);
})();
