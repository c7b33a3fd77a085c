// What every device gives: the fields of the server's `Input`, and the actions that are held down.

import { localS } from "../link.js";

export const clamp = (value) => Math.max(-1, Math.min(1, value));

/** `sticks` are forward, right, up and turn right. */
export function reading({ grip = false, sticks = [0, 0, 0, 0], held = [], tracked = true, poses = [] } = {}) {
  return { atS: localS(), grip, sticks: sticks.map(clamp), held, tracked, poses };
}

/** Mode 2, as most transmitters: the left stick climbs and turns. Each is x and y, with y towards the pilot. */
export const mode2 = (left, right) => [-right[1], right[0], -left[1], left[0]];

export const namesWhere = (flags) => Object.keys(flags).filter((name) => flags[name]);
