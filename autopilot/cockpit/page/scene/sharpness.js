// Trades pixels for frames on a weak graphics processor, since a picture that stalls takes control away.

const SLOW_S = 1 / 22;
const QUICK_S = 1 / 50;
const PATIENCE_S = { slow: 0.7, quick: 10 };
const MAX_FRAME_S = 0.3; // a longer one counts as this: it may be a tab that was hidden
const [STEP, LEAST] = [0.7, 0.3];

export class Sharpness {
  share = 1; // of the screen's pixels, along each side
  #slowS = 0;
  #quickS = 0;

  note(frameS) {
    const stepS = Math.min(frameS, MAX_FRAME_S);
    this.#slowS = Math.max(this.#slowS + (frameS > SLOW_S ? stepS : -stepS), 0);
    this.#quickS = frameS < QUICK_S ? this.#quickS + stepS : 0;
    if (this.#slowS > PATIENCE_S.slow) this.#change(STEP);
    else if (this.#quickS > PATIENCE_S.quick) this.#change(1 / STEP);
  }

  #change(factor) {
    this.share = Math.min(Math.max(this.share * factor, LEAST), 1);
    this.#slowS = this.#quickS = 0;
  }
}
