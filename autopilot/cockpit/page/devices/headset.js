import { mode2, namesWhere, reading } from "./reading.js";

// WebXR's standard layout. The last two are A and B on the right, X and Y on the left.
const [TRIGGER, SQUEEZE, , STICK, LOWER, UPPER] = Array(6).keys();

export class Headset {
  name = "headset";
  labels = { grip: "the grip", take_off: "A", hold: "B", land: "X", home: "Y", view: "left stick click", ask_stop: "right stick click", stop: "both triggers", cancel_stop: "B" };
  help = "";
  session = null;
  #reading = reading({ tracked: false });
  #pulled = []; // for each trigger that is down: its action, or false
  #measuring = new Set();

  constructor(xr, onChange, onPlug) {
    Object.assign(this, { xr, onChange, onPlug });
    xr.enabled = true;
    xr.setReferenceSpaceType("local");
  }

  static async isAvailable() {
    return (await navigator.xr?.isSessionSupported("immersive-vr").catch(() => false)) ?? false;
  }

  async enter() {
    const session = await navigator.xr.requestSession("immersive-vr");
    // No frame comes once it is off the head, so the loss has to be told from here.
    const lose = () => ((this.#reading = reading({ tracked: false })), this.onChange());
    session.addEventListener("visibilitychange", lose);
    session.addEventListener("inputsourceschange", this.onPlug);
    session.addEventListener("end", () => ((this.session = null), lose()));
    this.session = session;
    await this.xr.setSession(session).catch((error) => session.end().then(() => Promise.reject(error)));
  }

  /** Poses can be read only within a frame. `pointAt` gives the action under a controller's ray. */
  track(frame, pointAt) {
    const space = this.xr.getReferenceSpace();
    const sources = [...frame.session.inputSources];
    const hands = ["left", "right"].map((side) =>
      sources.find((source) => source.handedness === side && source.gripSpace && source.gamepad && !source.hand),
    );
    const poses = [frame.getViewerPose(space), ...hands.map((hand) => hand && frame.getPose(hand.gripSpace, space))];
    // A device that has never measured its position, such as one that only senses turning, has lost nothing.
    poses.forEach((pose, index) => pose && !pose.emulatedPosition && this.#measuring.add(index));
    const isLost = (pose, index) => !pose || (pose.emulatedPosition && this.#measuring.has(index));
    const tracked = frame.session.visibilityState === "visible" && !poses.some(isLost);

    const [left, right] = hands;
    const is = (hand, button) => hand?.gamepad.buttons[button]?.pressed ?? false;
    const stick = (hand) => [hand?.gamepad.axes[2] ?? 0, hand?.gamepad.axes[3] ?? 0];
    const stop = is(left, TRIGGER) && is(right, TRIGGER);
    const pointed = hands.map((hand, side) => {
      const action = pointAt(side, hand && frame.getPose(hand.targetRaySpace, space)?.transform);
      // A pull is spent on what it began on, since the panel may put another button under the same ray.
      const began = this.#pulled[side];
      const isAtIt = !stop && (began === undefined || began === action);
      return (this.#pulled[side] = is(hand, TRIGGER) ? isAtIt && (action ?? false) : undefined);
    });
    const buttons = { take_off: is(right, LOWER), hold: is(right, UPPER), land: is(left, LOWER), home: is(left, UPPER) };
    this.#reading = reading({
      grip: is(left, SQUEEZE) || is(right, SQUEEZE),
      sticks: mode2(stick(left), stick(right)),
      held: [...namesWhere({ ...buttons, view: is(left, STICK), ask_stop: is(right, STICK), stop }), ...pointed.filter(Boolean)],
      tracked,
      poses: tracked ? poses.map(({ transform: { position } }) => [position.x, position.y, position.z]) : [],
    });
    this.onChange();
  }

  read() {
    return this.session && this.#reading;
  }

  rumble(strength, durationMs) {
    for (const source of this.session?.inputSources ?? []) source.gamepad?.hapticActuators?.[0]?.pulse(strength, durationMs);
  }
}
