import { reading } from "./reading.js";

const GENTLE = 0.7; // of full stick, without Shift
const AXES = [
  [["KeyW"], ["KeyS"]],
  [["KeyD"], ["KeyA"]],
  [["ArrowUp", "KeyR"], ["ArrowDown", "KeyF"]],
  [["ArrowRight", "KeyE"], ["ArrowLeft", "KeyQ"]],
];
// By the letter, wherever the layout puts it.
const ACTIONS = { t: "take_off", h: "hold", l: "land", b: "home", v: "view", x: "ask_stop", y: "stop", escape: "cancel_stop" };
const STICK_CODES = new Set(["Space", "ShiftLeft", "ShiftRight", ...AXES.flat(2)]);

export class Keyboard {
  name = "keyboard";
  labels = { grip: "Space", take_off: "T", hold: "H", land: "L", home: "B", view: "V", ask_stop: "X", stop: "Y", cancel_stop: "Esc" };
  help = "Hold Space to fly  ·  W A S D move  ·  ↑ ↓ climb  ·  ← → turn  ·  Shift full speed";
  #down = new Map(); // code to action, if it has one

  constructor(onChange) {
    const letGo = () => (this.#down.clear(), onChange());
    addEventListener("keydown", (event) => {
      // The browser's shortcuts are not ours, and may swallow the release of a key.
      if (event.ctrlKey || event.metaKey || event.altKey) return letGo();
      const action = STICK_CODES.has(event.code) ? null : ACTIONS[event.key?.toLowerCase()];
      if (action === undefined || event.target instanceof HTMLInputElement) return;
      event.preventDefault();
      if (event.repeat) return;
      this.#down.set(event.code, action);
      onChange();
    });
    addEventListener("keyup", (event) => this.#down.delete(event.code) && onChange());
    addEventListener("blur", letGo);
    addEventListener("contextmenu", letGo);
  }

  read() {
    const any = (codes) => codes.some((code) => this.#down.has(code));
    const reach = any(["ShiftLeft", "ShiftRight"]) ? 1 : GENTLE;
    return reading({
      grip: this.#down.has("Space"),
      sticks: AXES.map(([more, less]) => reach * (any(more) - any(less))),
      held: [...this.#down.values()].filter(Boolean),
    });
  }
}
