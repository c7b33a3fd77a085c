// The server speaks north, east and up. In three.js x is east, y is up and z is south.

import { Quaternion, Vector3 } from "../three/three.module.js";

export const UP = new Vector3(0, 1, 0);
export const place = ([north, east, up = 0]) => new Vector3(east, up, -north);
/** From w, x, y, z, which turns forward, right, down into north, east, down. */
export const turn = ([w, x, y, z]) => new Quaternion(y, -z, -x, w).normalize();
