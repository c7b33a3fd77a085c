// Chooses the device in use, sends what it reads, and turns held buttons into orders.

import { Gamepad } from "./devices/gamepad.js";
import { Headset } from "./devices/headset.js";
import { Keyboard } from "./devices/keyboard.js";
import { Touch } from "./devices/touch.js";
import { localS } from "./link.js";

const POLL_MS = 8; // a gamepad has no events
const REPEAT_S = 0.03; // when nothing changes
const HOLD_S = { take_off: 1.2, stop: 0.8 };
const MAX_POLL_GAP_S = 0.25; // a longer one does not count towards a hold

export class Controls {
  device;
  #devices;
  #readings = new Map();
  #pressed = new Map(); // the pointer or key that holds one of the page's buttons, to its action
  #heldS = new Map(); // for how long each action has been held; NaN once it is spent
  #plugged = 0;
  #sent = { text: "", atS: 0 };
  #polledS = 0;

  /** `shown` gives the stamps of what the pilot is looking at. */
  constructor(link, xr, shown, onView) {
    Object.assign(this, { link, shown, onView });
    const poll = () => this.poll();
    const plug = () => this.#plugged++;
    const [keyboard, touch] = [new Keyboard(poll), new Touch(poll)];
    this.headset = new Headset(xr, poll, plug);
    this.#devices = [keyboard, touch, new Gamepad()];
    this.device = this.fallback = matchMedia("(pointer: coarse)").matches ? touch : keyboard;
    addEventListener("gamepadconnected", plug);
    addEventListener("gamepaddisconnected", plug);
    addEventListener("pointerdown", ({ pointerType }) => {
      if (pointerType === "touch" && !this.#readings.get(this.device)?.grip) this.device = touch;
    });
    this.#listenToButtons();
    setInterval(poll, POLL_MS);
  }

  /** From 0 to 1, of an action that has to be held. */
  progress(action) {
    return this.#heldS.get(action) / HOLD_S[action] || 0;
  }

  poll() {
    const before = this.#readings;
    this.#readings = new Map([...this.#devices, this.headset].map((device) => [device, device.read()]));
    const chosen = this.#choose();
    if (chosen !== this.device) {
      this.device = chosen;
      // The press that wakes a device may be its grip, and the server wants to have seen that open.
      if (before.get(chosen)) this.#send(before.get(chosen));
    }
    this.#send(this.#readings.get(chosen));
    this.#press(new Set([...this.#pressed.values(), ...[...this.#readings.values()].flatMap((each) => each?.held ?? [])]));
  }

  #choose() {
    if (this.headset.session) return this.headset;
    const present = this.#readings.get(this.device);
    if (present?.grip) return this.device;
    const isUsed = (device) => this.#readings.get(device)?.grip || this.#readings.get(device)?.held.length;
    return this.#devices.find(isUsed) ?? (present ? this.device : this.fallback);
  }

  #send({ atS, grip, sticks, tracked, poses }) {
    const { link } = this;
    if (!link.report?.paired || link.report.read_only || !link.isLive) return;
    const fields = { device: this.device.name, plugged: this.#plugged, grip, sticks, tracked, poses_m: poses };
    const text = JSON.stringify(fields);
    if (text === this.#sent.text && localS() - this.#sent.atS < REPEAT_S) return;
    this.#sent = { text, atS: localS() };
    link.input({ ...fields, ...this.shown(), read_s: link.serverS(atS) });
  }

  #press(held) {
    const stepS = Math.min(localS() - this.#polledS, MAX_POLL_GAP_S);
    this.#polledS = localS();
    for (const action of this.#heldS.keys()) if (!held.has(action)) this.#heldS.delete(action);
    for (const action of held) {
      // A confirmation counts only if it began after the question.
      const first = action === "stop" && !this.link.report?.confirming ? NaN : 0;
      const heldS = this.#heldS.has(action) ? this.#heldS.get(action) + stepS : first;
      const isDue = heldS >= (HOLD_S[action] ?? 0);
      this.#heldS.set(action, isDue ? NaN : heldS);
      if (isDue && action === "view") this.onView();
      else if (isDue) this.link.order(action);
    }
  }

  #listenToButtons() {
    const press = (holder, { target }) => {
      const action = target.closest?.("[data-action]")?.dataset.action;
      if (action) this.#pressed.set(holder, action);
      this.poll();
    };
    const release = (holder) => this.#pressed.delete(holder) && this.poll();
    addEventListener("pointerdown", (event) => event.button === 0 && press(event.pointerId, event));
    addEventListener("keydown", (event) => event.key === "Enter" && !event.repeat && press("Enter", event));
    addEventListener("keyup", (event) => event.key === "Enter" && release("Enter"));
    for (const kind of ["pointerup", "pointercancel"]) addEventListener(kind, (event) => release(event.pointerId));
    addEventListener("blur", () => this.#pressed.clear());
    for (const button of document.querySelectorAll("[data-action]")) {
      button.onpointerleave = (event) => release(event.pointerId);
      button.oncontextmenu = (event) => event.preventDefault();
    }
  }
}
