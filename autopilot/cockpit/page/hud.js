// The page's own panels. Text is only ever set as text.

const $ = (id) => document.getElementById(id);
const MAX_EVENTS = 4;

function write(element, text, tone) {
  if (element.textContent !== text) element.textContent = text;
  if (tone && element.dataset.tone !== tone) element.dataset.tone = tone;
}

/** A row for each item, and in it a span for each field. */
function list(element, items, ...fields) {
  while (element.children.length > items.length) element.lastChild.remove();
  items.forEach((item, index) => {
    const row = element.children[index] ?? element.appendChild(document.createElement("div"));
    if (item.tone && row.dataset.tone !== item.tone) row.dataset.tone = item.tone;
    fields.forEach((field, column) => {
      const cell = row.children[column] ?? row.appendChild(Object.assign(document.createElement("span"), { className: field }));
      write(cell, item[field]);
    });
  });
}

export class Hud {
  #buttons = [...document.querySelectorAll("[data-action]")];
  #isJustWatching = false;
  #trouble = [];

  constructor(link, controls) {
    Object.assign(this, { link, controls });
    $("pairing").onsubmit = (event) => (event.preventDefault(), link.pair($("code").value));
    $("just-watch").onclick = () => (this.#isJustWatching = true);
    $("want-to-fly").onclick = () => (this.#isJustWatching = false);
    $("model").open = matchMedia("(min-width: 901px) and (min-height: 501px)").matches;
  }

  offerHeadset(enter) {
    $("enter-vr").hidden = false;
    $("enter-vr").onclick = () => {
      this.#trouble = [];
      enter().catch((error) => (this.#trouble = [`The headset did not start: ${error.message}`]));
    };
  }

  show(shown) {
    const { device } = this.controls;
    const { flight, canFly } = shown;
    document.body.classList.toggle("stale", !shown.isLive);
    document.body.classList.toggle("engaged", shown.isEngaged);
    $("banner").dataset.tone = shown.tone;
    for (const part of ["title", "detail", "prompt"]) write($(part), shown[part]);
    list($("alerts"), [...shown.alerts, ...this.#trouble].map((text) => ({ text })), "text");
    write($("view-name"), shown.viewName);

    this.#showPairing(shown);
    $("confirm").hidden = !shown.isConfirming;
    $("preflight").hidden = !(canFly && shown.isGrounded) || shown.isConfirming;
    $("take-off").ariaDisabled = String(!shown.isReady);
    $("orders").hidden = !canFly;
    for (const button of $("orders").querySelectorAll(":not(.danger)[data-action]")) button.ariaDisabled = String(shown.isFlownByOthers);
    const hasSticks = canFly && flight?.armed && !shown.isFlownByOthers;
    $("pads").hidden = !(hasSticks && device.name === "touch") || shown.isConfirming;
    write($("help"), hasSticks ? device.help : "");
    for (const button of this.#buttons) {
      write(button.querySelector("kbd"), device.name === "touch" ? "" : device.labels[button.dataset.action]);
    }
    $("instruments").hidden = $("model").hidden = !flight;
    if (flight) this.#showFlight(shown);
  }

  showProgress() {
    for (const button of this.#buttons) button.style.setProperty("--progress", this.controls.progress(button.dataset.action));
  }

  #showPairing({ canPair }) {
    const [wasHidden, isAsking] = [$("pairing").hidden, canPair && !this.#isJustWatching];
    $("pairing").hidden = !isAsking;
    $("want-to-fly").hidden = !canPair || isAsking;
    write($("pairing-refused"), this.link.refusal);
    if (isAsking && wasHidden) $("code").focus();
    if (!isAsking && !wasHidden) $("code").blur();
  }

  #showFlight({ flight, gauges, guard }) {
    list($("gauges"), gauges, "name", "value", "unit");
    write($("guard-state"), guard.title, guard.tone);
    write($("guard-reason"), guard.reason);
    list($("checks"), flight.checks, "name", "text");
    write($("trust"), flight.trust.title, flight.trust.tone);
    write($("trust-text"), flight.trust.text);
    list($("learned"), flight.learned, "name", "value", "spread");
    list($("events"), flight.events.slice(-MAX_EVENTS), "text");
  }
}
