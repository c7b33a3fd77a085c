import { clamp, mode2, reading } from "./reading.js";

const TRAVEL = 0.36; // of a pad's width, for full stick

/** A stick is centred wherever the thumb lands, so a touch never starts with a deflection. */
class Pad {
  thumb = null;
  stick = [0, 0];

  constructor(element, onChange) {
    const move = (stick) => {
      this.stick = stick;
      element.style.setProperty("--x", stick[0]);
      element.style.setProperty("--y", -stick[1]);
    };
    element.onpointerdown = (event) => {
      if (this.thumb) return;
      element.setPointerCapture(event.pointerId);
      this.thumb = { id: event.pointerId, x: event.clientX, y: event.clientY, travel: TRAVEL * element.clientWidth };
      onChange();
    };
    element.onpointermove = ({ pointerId, clientX, clientY }) => {
      const { id, x, y, travel } = this.thumb ?? {};
      if (pointerId === id) move([clamp((clientX - x) / travel), clamp((clientY - y) / travel)]);
    };
    const letGo = () => ((this.thumb = null), move([0, 0]), onChange());
    // On the document, since a pad that has been hidden hears no more.
    for (const kind of ["pointerup", "pointercancel"]) {
      document.addEventListener(kind, (event) => event.pointerId === this.thumb?.id && letGo());
    }
    addEventListener("blur", letGo);
    element.oncontextmenu = (event) => event.preventDefault();
  }
}

export class Touch {
  name = "touch";
  labels = { grip: "a stick", take_off: "the button", hold: "Hold", view: "Another view" };
  help = "";
  #pads;

  constructor(onChange) {
    this.#pads = ["left-pad", "right-pad"].map((id) => new Pad(document.getElementById(id), onChange));
  }

  read() {
    const [left, right] = this.#pads;
    return reading({ grip: Boolean(left.thumb || right.thumb), sticks: mode2(left.stick, right.stick) });
  }
}
