import { mode2, namesWhere, reading } from "./reading.js";

// The W3C's standard layout. Any other has sticks that we could only guess at.
const [A, B, X, Y, LB, RB, LT, RT, BACK, START] = Array(10).keys();

export class Gamepad {
  name = "gamepad";
  labels = { grip: "a bumper", take_off: "A", hold: "B", land: "X", home: "Y", view: "Start", ask_stop: "Back", stop: "LT + RT", cancel_stop: "B" };
  help = "Hold a bumper to fly  ·  right stick moves  ·  left stick climbs and turns";

  #pad() {
    return navigator.getGamepads?.().find((pad) => pad?.connected && pad.mapping === "standard");
  }

  /** Null without a pad, and without the focus, where a browser may go on giving its last values. */
  read() {
    const pad = document.hasFocus() && this.#pad();
    if (!pad) return null;
    const is = (button) => pad.buttons[button]?.pressed ?? false;
    return reading({
      grip: is(LB) || is(RB),
      sticks: mode2(pad.axes.slice(0, 2), pad.axes.slice(2, 4)),
      held: namesWhere({ take_off: is(A), hold: is(B), land: is(X), home: is(Y), view: is(START), ask_stop: is(BACK), stop: is(LT) && is(RT) }),
    });
  }

  rumble(strength, durationMs) {
    const effect = { duration: durationMs, strongMagnitude: strength, weakMagnitude: strength };
    this.#pad()?.vibrationActuator?.playEffect("dual-rumble", effect).catch(() => {});
  }
}
